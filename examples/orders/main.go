// Orders keeps the revenue of each region current as customers and orders change.
//
//	orders --data DIR (apply FILE | totals)
//
// Each line of FILE is one of these, and an AMOUNT is a whole number:
//
//	customer ID REGION
//	order ID CUSTOMER AMOUNT
//	delete customer ID
//	delete order ID
//
// An order without a customer counts nowhere.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"example.com/percolator/examples/internal/app"
	"example.com/percolator/percolator"
)

var program = app.Program{
	Name:      "orders",
	Observers: pipeline,
	Commands:  []app.Command{{Usage: "apply FILE", Run: apply}, {Usage: "totals", Run: totals}},
}

func main() { os.Exit(program.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

type change func(*percolator.Tx)

func parse(f []string) (change, error) {
	if slices.ContainsFunc(f, func(field string) bool { return len(field) > app.MaxWord }) {
		return nil, fmt.Errorf("a field is longer than %d bytes", app.MaxWord)
	}
	switch {
	case len(f) == 3 && f[0] == "customer":
		return func(tx *percolator.Tx) { regions.Set(tx, f[1], f[2]) }, nil
	case len(f) == 4 && f[0] == "order":
		amount, err := strconv.ParseInt(f[3], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the amount %q is not a whole number of at most 18 digits", f[3])
		}
		return func(tx *percolator.Tx) { orders.Set(tx, f[1], order{f[2], amount}) }, nil
	case len(f) == 3 && f[0] == "delete" && f[1] == "customer":
		return func(tx *percolator.Tx) { regions.Delete(tx, f[2]) }, nil
	case len(f) == 3 && f[0] == "delete" && f[1] == "order":
		return func(tx *percolator.Tx) { orders.Delete(tx, f[2]) }, nil
	}
	return nil, errors.New("expected customer ID REGION, order ID CUSTOMER AMOUNT, delete customer ID or delete order ID")
}

// apply changes nothing unless every line is good. If it is interrupted, apply the file again.
func apply(ctx context.Context, db *percolator.DB, args []string, _ io.Writer) error {
	var changes []change
	err := app.ReadLines(args[0], func(fields []string) error {
		c, err := parse(fields)
		changes = append(changes, c)
		return err
	})
	if err != nil {
		return err
	}
	// The observers keep up meanwhile, so that their backlog stays in memory.
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = db.Run(running) }() // Settle reports what halts it
	for some := range slices.Chunk(changes, 1000) {
		err := db.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			for _, c := range some {
				c(tx)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	stop()
	return db.Settle(ctx)
}

func totals(ctx context.Context, db *percolator.DB, _ []string, out io.Writer) error {
	// An interrupted command may have left work to do.
	if err := db.Settle(ctx); err != nil {
		return err
	}
	return db.View(ctx, func(s *percolator.Snapshot) error {
		for region, total := range revenue.Column().Scan(s, percolator.Table(revenue.Name)) {
			sum, err := total.Sum()
			if err != nil {
				return fmt.Errorf("region %q: %w", region, err)
			}
			if _, err := fmt.Fprintln(out, region, sum); err != nil {
				return err
			}
		}
		return nil
	})
}
