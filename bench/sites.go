package main

import (
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// manual is a real site, from a Debian package.
type manual struct {
	name, pkg, root string
	large           bool
}

var (
	postgres = manual{"PostgreSQL", "postgresql-doc-15", "postgresql-doc-15/html", false}
	python   = manual{"Python", "python3.11-doc", "python3.11/html", false}
	openjdk  = manual{"OpenJDK", "openjdk-17-doc", "openjdk-17-jre-headless/api", true}
	sqlite   = manual{"SQLite", "sqlite3-doc", "sqlite3", false}
	linux    = manual{"Linux", "linux-doc-6.1", "linux-doc-6.1/html", true}
	// Nothing was tuned on this one.
	rust = manual{"Rust", "rust-doc", "rust-doc/html", true}

	manuals = []manual{openjdk, rust, linux, python, postgres, sqlite}
)

// mainManual is the one that most rows are about.
func (b *bench) mainManual() manual { return pick(b, openjdk, postgres) }

// folder returns where a manual's pages are, after downloading them if need be.
func (b *bench) folder(m manual) string {
	unpacked := filepath.Join(b.cache, m.pkg)
	if _, err := os.Stat(unpacked); err != nil {
		log.Println("downloading", m.pkg)
		check(os.MkdirAll(b.cache, 0o755))
		download := exec.Command("sh", "-c", `apt-get download "$1" && dpkg -x "$1"_*.deb "$2.part" && mv "$2.part" "$2"`, "sh", m.pkg, unpacked)
		download.Dir = b.work
		execute(download)
	}
	return filepath.Join(unpacked, "usr/share/doc", m.root)
}

const nginxConfig = `daemon off; master_process off; pid %[1]s/nginx.pid; error_log %[1]s/nginx.log crit;
events { worker_connections 1024; }
http {
	types { text/html html; text/plain txt; } default_type application/octet-stream;
	access_log off; sendfile on; keepalive_requests 1000000;
	client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
	server { listen %[2]s; root %[3]s; }
}`

// serve has nginx serve a folder on loopback, and returns the seed.
func (b *bench) serve(folder string) string {
	warm(folder)
	if b.served[folder] == "" {
		address, dir := freeAddress(), must(os.MkdirTemp(b.work, "nginx"))
		config := filepath.Join(dir, "nginx.conf")
		check(os.WriteFile(config, fmt.Appendf(nil, nginxConfig, dir, address, folder), 0o600))
		b.undo = append(b.undo, start(exec.Command("nginx", "-e", "stderr", "-c", config), address))
		b.served[folder] = "http://" + address + "/index.html"
	}
	return b.served[folder]
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// start starts a server, waits until it listens, and returns what stops it.
func start(cmd *exec.Cmd, address string) (stop func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(cmd.Start())
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			break
		}
		expect(time.Since(began) < time.Minute, "%v does not listen on %s", cmd.Args, address)
	}
	return func() {
		// It may have been stopped already.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	}
}

// files returns the files below a folder whose names match, and their bytes.
func files(folder, pattern string) (paths []string, bytes int64) {
	check(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && must(filepath.Match(pattern, entry.Name())) {
			paths, bytes = append(paths, path), bytes+must(entry.Info()).Size()
		}
		return err
	}))
	return paths, bytes
}
