package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Server is one process of a cluster.
type Server struct {
	address string
	log     string
	cmd     *exec.Cmd
	exited  chan struct{}
	client  *mongo.Client
}

// launch starts a program in a folder of its own below dir.
func (c *Cluster) launch(dir, program string, port int, args ...string) (*Server, error) {
	dir = filepath.Join(dir, program+"-"+strconv.Itoa(port))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &Server{address: loopback(port), log: filepath.Join(dir, "log"), exited: make(chan struct{})}
	log, err := os.Create(s.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	args = append(args, "--bind_ip", "127.0.0.1", "--port", strconv.Itoa(port), "--quiet",
		"--setParameter", "diagnosticDataCollectionEnabled=false")
	if runtime.GOOS != "windows" {
		args = append(args, "--nounixsocket")
	}
	s.cmd = exec.Command(program, args...)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = dir, log, log
	tieToParent(s.cmd)

	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that started it, so that thread must last.
		runtime.LockOSThread()
		defer close(s.exited)
		err := s.cmd.Start()
		started <- err
		if err == nil {
			_ = s.cmd.Wait() // exitError reports the status
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	s.client, err = mongo.Connect(options.Client().SetHosts([]string{s.address}).SetDirect(true).
		SetServerSelectionTimeout(time.Second))
	if err != nil {
		return nil, errors.Join(err, s.Kill())
	}
	c.servers = append(c.servers, s)
	return s, nil
}

// Address is the server's host and port.
func (s *Server) Address() string { return s.address }

// Kill ends the server at once, as a crash would, and waits until it is gone.
func (s *Server) Kill() error {
	if s.exitError() != nil {
		return nil
	}
	if err := s.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-s.exited
	return nil
}

func (s *Server) close() error {
	// With no time allowed, the client says no farewell to a server that may be paused.
	expired, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.client.Disconnect(expired)
	return s.Kill()
}

// exitError is nil while the server runs.
func (s *Server) exitError() error {
	select {
	case <-s.exited:
		log, _ := os.ReadFile(s.log) // the folder may be about to go, so quote it
		return fmt.Errorf("%s at %s ended with %v; its log ends:\n%s",
			s.cmd.Args[0], s.address, s.cmd.ProcessState, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

func (s *Server) run(ctx context.Context, command bson.M) *mongo.SingleResult {
	return s.client.Database("admin").RunCommand(ctx, command)
}

// insist repeats a command until it holds.
func (s *Server) insist(ctx context.Context, command bson.M) error {
	const alreadyInitialized = 23
	for {
		err := s.run(ctx, command).Err()
		if err == nil || slices.Contains(mongo.ErrorCodes(err), alreadyInitialized) {
			return nil
		}
		if err := s.exitError(); err != nil {
			return err
		}
		if pause(ctx) != nil {
			return fmt.Errorf("%v on %s: %w", command, s.address, err)
		}
	}
}

func (s *Server) isPrimary(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var hello struct {
		IsWritablePrimary bool `bson:"isWritablePrimary"`
	}
	return s.run(ctx, bson.M{"hello": 1}).Decode(&hello) == nil && hello.IsWritablePrimary
}
