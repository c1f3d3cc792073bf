// Localcluster runs a sharded MongoDB cluster on loopback until it is interrupted,
// and prints the URI to give to percolator's --store flag. It needs mongod and
// mongos, 8.0 or later, on PATH.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"example.com/percolator/store/mongostore/localcluster"
)

func main() {
	var o localcluster.Options
	flag.IntVar(&o.Shards, "shards", 2, "number of shards")
	flag.IntVar(&o.Members, "members", 1, "servers in each shard; 3 outlive the loss of one")
	flag.StringVar(&o.Dir, "dir", "", "folder that keeps the data between runs (default: a temporary one)")
	flag.IntVar(&o.Port, "port", 0, "port of mongos (default: any free one)")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "localcluster: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "localcluster:", err)
		os.Exit(1)
	}
}

func run(o localcluster.Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cluster, err := localcluster.Start(ctx, o)
	if err != nil {
		return err
	}
	fmt.Println(cluster.URI() + "percolator")
	fmt.Fprintln(os.Stderr, "The cluster is ready. Press Ctrl-C to stop it.")
	<-ctx.Done()
	return cluster.Close()
}
