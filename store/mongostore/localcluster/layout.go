package localcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// layout is the port of each server. It is kept with the data, because the
// servers remember each other's addresses.
type layout struct {
	Router int `json:"-"`
	Config int
	Shards [][]int
}

// layOut chooses the ports, or recalls them, and checks that they are free.
func layOut(o Options) (layout, error) {
	l := layout{Router: o.Port}
	file := filepath.Join(o.Dir, "ports.json")
	saved, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		l.Shards = slices.Collect(slices.Chunk(make([]int, o.Shards*o.Members), o.Members))
		err = os.MkdirAll(o.Dir, 0o700)
	} else if err == nil {
		err = json.Unmarshal(saved, &l)
	}
	if err != nil {
		return l, fmt.Errorf("%s: %w", file, err)
	}

	ports := []*int{&l.Router, &l.Config}
	for _, members := range l.Shards {
		for i := range members {
			ports = append(ports, &members[i])
		}
	}
	if servers := len(ports) - 2; len(l.Shards) != o.Shards || servers != o.Shards*o.Members {
		return l, fmt.Errorf("%s holds a cluster of another shape: %d shards on %d servers", o.Dir, len(l.Shards), servers)
	}
	for _, port := range ports {
		listener, err := net.Listen("tcp", loopback(*port))
		if err != nil {
			return l, err
		}
		defer listener.Close() // held until all are chosen, so that none is chosen twice
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	if saved != nil {
		return l, nil
	}
	if saved, err = json.Marshal(l); err != nil {
		return l, err
	}
	return l, os.WriteFile(file, saved, 0o600)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
