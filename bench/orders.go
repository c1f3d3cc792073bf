package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/derive"
	"example.com/percolator/store/pebblestore"
)

// The pipeline of examples/orders. At first order i is customer i/10's, and customer i is in region i%regions.
const ordersEach, regions = 10, 50

type order struct {
	Customer string
	Amount   int64
}

var (
	regionOf = percolator.ColumnOf[string]("customers", "region")
	orderOf  = percolator.ColumnOf[order]("orders", "order")
	revenue  = derive.Sum[int64]{Name: "revenue"}
	byRegion = derive.Rule[order]{Name: "by-region", From: orderOf, Uses: []percolator.Column{regionOf.Column},
		Func: func(run *derive.Run, _ string, o order) error {
			if region, ok := regionOf.Find(run, o.Customer); ok {
				revenue.Add(run, region, o.Amount)
			}
			return nil
		}}
)

const orderSchema = `
PRAGMA journal_mode = WAL;
CREATE TABLE customers (id TEXT PRIMARY KEY, region TEXT) WITHOUT ROWID;
CREATE TABLE orders (id TEXT PRIMARY KEY, customer TEXT, amount INTEGER) WITHOUT ROWID;
CREATE TABLE totals (region TEXT PRIMARY KEY, count INTEGER, sum INTEGER) WITHOUT ROWID;
INSERT INTO customers SELECT value, value %% %[3]d FROM generate_series(0, %[1]d / %[2]d - 1);
INSERT INTO orders SELECT value, value / %[2]d, 1 FROM generate_series(0, %[1]d - 1);
CREATE INDEX by_customer ON orders (customer);
INSERT INTO totals SELECT region, count(*), sum(amount) FROM orders JOIN customers ON customer = customers.id GROUP BY region;
CREATE TRIGGER order_changed AFTER UPDATE ON orders BEGIN
	UPDATE totals SET count = count - 1, sum = sum - old.amount WHERE region = (SELECT region FROM customers WHERE id = old.customer);
	UPDATE totals SET count = count + 1, sum = sum + new.amount WHERE region = (SELECT region FROM customers WHERE id = new.customer);
END;
CREATE TRIGGER customer_moved AFTER UPDATE ON customers BEGIN
	UPDATE totals SET (count, sum) = (SELECT totals.count - count(*), totals.sum - coalesce(sum(amount), 0) FROM orders WHERE customer = old.id) WHERE region = old.region;
	UPDATE totals SET (count, sum) = (SELECT totals.count + count(*), totals.sum + coalesce(sum(amount), 0) FROM orders WHERE customer = old.id) WHERE region = new.region;
END;`

// shopChange sets an order, or a customer's region if it has one.
type shopChange struct {
	id, region string
	order      order
}

func (c shopChange) sql() string {
	if c.region != "" {
		return fmt.Sprintf("UPDATE customers SET region = '%s' WHERE id = '%s';\n", c.region, c.id)
	}
	return fmt.Sprintf("UPDATE orders SET customer = '%s', amount = %d WHERE id = '%s';\n", c.order.Customer, c.order.Amount, c.id)
}

// shop is the pipeline, running.
type shop struct {
	db     *percolator.DB
	orders int
	close  func()
}

func (b *bench) openShop(orders int) shop {
	st := must(pebblestore.Open(b.empty("shop" + strconv.Itoa(orders))))
	db := must(percolator.Open(context.Background(), st, byRegion.Observer(), revenue.Observer()))
	go func() { _ = db.Run(context.Background()) }() // Wait reports what halts it
	s := shop{db, orders, func() { check(errors.Join(db.Close(), st.Close())) }}
	var changes []shopChange
	for i := range orders / ordersEach {
		changes = append(changes, shopChange{id: strconv.Itoa(i), region: strconv.Itoa(i % regions)})
	}
	s.apply(changes, 10_000, 1)
	for first := 0; first < orders; first += 50_000 {
		changes = changes[:0]
		for i := first; i < min(first+50_000, orders); i++ {
			changes = append(changes, shopChange{id: strconv.Itoa(i), order: order{strconv.Itoa(i / ordersEach), 1}})
		}
		s.apply(changes, 10_000, 1)
	}
	return s
}

// apply makes changes in durable transactions of a size, and waits until the totals are current.
func (s shop) apply(changes []shopChange, size, writers int) {
	var all sync.WaitGroup
	for share := range slices.Chunk(changes, (len(changes)+writers-1)/writers) {
		all.Go(func() {
			for some := range slices.Chunk(share, size) {
				check(s.db.Update(context.Background(), func(tx *percolator.Tx) error {
					for _, c := range some {
						if c.region != "" {
							regionOf.Set(tx, c.id, c.region)
						} else {
							orderOf.Set(tx, c.id, c.order)
						}
					}
					return nil
				}))
			}
		})
	}
	all.Wait()
	check(s.db.Wait(context.Background()))
}

// draw returns changes to distinct rows, so that their order does not matter. One in a hundred moves a customer.
func (s shop) draw(n int) (changes []shopChange) {
	customers, drawn := s.orders/ordersEach, map[string]bool{}
	for len(changes) < n {
		c := shopChange{id: strconv.Itoa(rand.N(s.orders)), order: order{strconv.Itoa(rand.N(customers)), rand.Int64N(1000)}}
		if len(changes)%100 == 99 {
			c = shopChange{id: strconv.Itoa(rand.N(customers)), region: strconv.Itoa(rand.N(regions))}
		}
		if !drawn[c.id] {
			drawn[c.id], changes = true, append(changes, c)
		}
	}
	return changes
}

// latency is the median time from a change until the totals are current and durable.
func (s shop) latency(samples int, change func(i int) []shopChange) time.Duration {
	var times []time.Duration
	for i := range samples {
		changes, began := change(i), time.Now()
		s.apply(changes, 1, 1)
		times = append(times, time.Since(began))
	}
	return percentile(times, 0.5)
}

func (s shop) totals() string {
	var lines strings.Builder
	check(s.db.View(context.Background(), func(snapshot *percolator.Snapshot) error {
		for region, total := range revenue.Column().Scan(snapshot, percolator.Table(revenue.Name)) {
			fmt.Fprintf(&lines, "%s|%d|%d\n", region, total.Count, must(total.Sum()))
		}
		return nil
	}))
	return lines.String()
}

// sqlite runs a script with as much cache as Percolator has, and each commit synced.
func (b *bench) sqlite(script string) (output string, took cost) {
	var out strings.Builder
	cmd := exec.Command("sqlite3", "-bail", b.path("shop.db"))
	cmd.Stdin, cmd.Stdout = strings.NewReader("PRAGMA synchronous = FULL; PRAGMA cache_size = -131072;\n"+script), &out
	took = execute(cmd)
	return out.String(), took
}

func (b *bench) orders() {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	small, large := b.openShop(10_000), b.openShop(pick(b, 1_000_000, 100_000))
	defer small.close()
	defer large.close()
	b.sqlite(fmt.Sprintf(orderSchema, large.orders, ordersEach, regions))
	b.sustained(large, "each durable, 64 writers", 5000, 1, syncedWriters)
	b.sustained(large, "1,000 to a durable transaction", 30_000, 1000, 1)
	theirs, _ := b.sqlite("SELECT * FROM totals WHERE count > 0;")
	expect(large.totals() == theirs, "the totals differ from SQLite's:\n%s\n%s", large.totals(), theirs)

	oneOrder := func(s shop) func() time.Duration {
		return func() time.Duration { return s.latency(200, func(int) []shopChange { return s.draw(1) }) }
	}
	times := alternate(b.rounds, func(d time.Duration) time.Duration { return d }, oneOrder(large), oneOrder(small))
	compare(fmt.Sprintf("One changed order of %d, settled and durable", large.orders), text(duration(times[0])),
		"of 10000", text(duration(times[1])), times[1].Seconds()/times[0].Seconds(), 0)

	for _, orders := range []int{100, 1000, 10_000} {
		customer := fmt.Sprint("with ", orders)
		changes := large.draw(orders)
		for i := range changes {
			changes[i].region, changes[i].order.Customer = "", customer
		}
		large.apply(changes, 1000, 1)
		took := large.latency(5, func(i int) []shopChange { return []shopChange{{id: customer, region: strconv.Itoa(i)}} })
		report(fmt.Sprintf("A customer with %d orders moves", orders), duration(took), "")
	}
}

func (b *bench) sustained(s shop, name string, n, size, writers int) {
	var changes []shopChange
	rates := b.rates(func() rate {
		changes = s.draw(n)
		began, cpu := time.Now(), cpuTime()
		s.apply(changes, size, writers)
		return rate{perSecond: float64(n) / time.Since(began).Seconds(), cpu: (cpuTime() - cpu) / time.Duration(n)}
	}, func() rate {
		var script strings.Builder
		for some := range slices.Chunk(changes, size) {
			script.WriteString("BEGIN;\n")
			for _, c := range some {
				script.WriteString(c.sql())
			}
			script.WriteString("COMMIT;\n")
		}
		_, took := b.sqlite(script.String())
		return rate{perSecond: float64(n) / took.wall.Seconds(), cpu: took.cpu / time.Duration(n)}
	})
	compareRates(fmt.Sprintf("Changes to %d orders, %s", s.orders, name), rates[0], "SQLite with triggers", rates[1], 2)
}
