package server

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/percolator/observers/page"
)

func (a *router) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{a})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// collector reads the index when it is scraped, so that metrics cost nothing in between.
type collector struct{ *router }

// Describe sends nothing, which leaves the registry to check what is collected.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	series := func(kind prometheus.ValueType, name, help string, labels ...string) func(float64, ...string) {
		desc := prometheus.NewDesc("percolator_"+name, help, labels, nil)
		return func(value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
		}
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue

	requests := series(counter, "api_requests_total", "Requests that passed the token check.", "operation")
	failures := series(counter, "api_failures_total", "Those of them that ended in an error.", "operation")
	for path, target := range c.paths {
		requests(float64(target.requests.Load()), path)
		failures(float64(target.failures.Load()), path)
	}
	series(gauge, "build_info", "The version, as a label.", "version")(1, Version())

	ctx, cancel := context.WithTimeout(c.service.stopping, c.limits.query)
	defer cancel()
	status, err := c.service.index.Status(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	series(counter, "commits_total", "Transactions committed by this process.")(float64(status.Commits))
	series(counter, "conflicts_total", "Transactions of this process that met a conflict.")(float64(status.Conflicts))
	series(gauge, "feed_cursor", "The cursor of the newest change.")(float64(status.Cursor))
	pages := series(gauge, "pages", "Pages in the index.", "state")
	for _, state := range page.States {
		pages(float64(status.Pages[state]), string(state))
	}
	series(gauge, "pages_stale", "Pages that show an earlier answer, because the newest attempt failed.")(float64(status.Stale))
	series(gauge, "sites_held", "Sites that keep their last good state, because most of their pages would be lost.")(float64(len(status.Held)))
	runs := series(counter, "observer_runs_total", "Observer runs in this process.", "observer")
	faults := series(counter, "observer_failures_total", "Observer runs in this process that failed.", "observer")
	backlog := series(gauge, "observer_backlog", "Notifications that wait for an observer.", "observer")
	parked := series(gauge, "observer_parked", "Rows on which an observer kept failing.", "observer")
	for _, o := range status.Observers {
		runs(float64(o.Runs), o.Name)
		faults(float64(o.Failures), o.Name)
		backlog(float64(o.Backlog), o.Name)
		parked(float64(o.Parked), o.Name)
	}
}
