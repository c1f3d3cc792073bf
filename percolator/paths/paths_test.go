package paths

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m, 12) }

// impatient spares a test the pause between small batches on a shared store.
func impatient(g Graph) percolator.Observer {
	o := g.Observer()
	o.With[0].Patience = 10 * time.Millisecond
	return o
}

// model is a graph and its sources, in memory.
type model struct {
	edges   map[string][]string
	sources map[string]map[string]bool // by tree
}

// distances is a breadth-first search.
func (m model) distances(tree string) map[string]int {
	distances, queue := map[string]int{}, slices.Collect(maps.Keys(m.sources[tree]))
	for _, source := range queue {
		distances[source] = 0
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, to := range m.edges[queue[0]] {
			if _, seen := distances[to]; !seen {
				distances[to], queue = distances[queue[0]]+1, append(queue, to)
			}
		}
	}
	return distances
}

func edgesTo(nodes ...string) (edges []Edge) {
	for _, node := range nodes {
		edges = append(edges, Edge{Node: node})
	}
	return edges
}

// drawEdit changes the model, and returns the same change to the graph.
func (m model) drawEdit(t *rapid.T, g Graph, nodes []string) func(*percolator.Tx) {
	node := rapid.SampledFrom(nodes)
	from, tree := node.Draw(t, "node"), rapid.SampledFrom(slices.Sorted(maps.Keys(m.sources))).Draw(t, "tree")
	switch kind := rapid.SampledFrom([]string{"remove", "add", "source", "set", "unsource"}).Draw(t, "edit"); {
	case kind == "source":
		m.sources[tree][from] = true
		return func(tx *percolator.Tx) { g.Tree(tree).AddSource(tx, from) }
	case kind == "unsource" && len(m.sources[tree]) > 0:
		source := rapid.SampledFrom(slices.Sorted(maps.Keys(m.sources[tree]))).Draw(t, "source")
		delete(m.sources[tree], source)
		return func(tx *percolator.Tx) { g.Tree(tree).RemoveSource(tx, source) }
	case kind == "set":
		to := rapid.SliceOfN(node, 0, 4).Draw(t, "to")
		m.edges[from] = slices.Clone(to)
		return func(tx *percolator.Tx) { g.SetEdges(tx, from, edgesTo(to...)) }
	case kind == "remove" && len(m.edges[from]) > 0:
		to := rapid.SampledFrom(m.edges[from]).Draw(t, "to")
		m.edges[from] = slices.DeleteFunc(m.edges[from], func(n string) bool { return n == to })
		return func(tx *percolator.Tx) { g.RemoveEdge(tx, from, to) }
	}
	to := node.Draw(t, "to")
	m.edges[from] = append(m.edges[from], to)
	return func(tx *percolator.Tx) { g.AddEdge(tx, from, to) }
}

// publish keeps a copy of each distance, which only calls of Changed keep current.
func publish(tx *percolator.Tx, tree, node string) {
	cell := percolator.Cell{Table: "published", Row: tree, Column: node}
	var value []byte
	if place, reached := (Graph{Name: "g"}).Tree(tree).Place(tx.Snapshot, node); reached {
		value = []byte(strconv.Itoa(place.Distance))
	}
	switch {
	case slices.Equal(value, tx.Get(cell)):
		tx.Fail(errors.New("Changed was called with no change"))
	case value == nil:
		tx.Delete(cell)
	default:
		tx.Set(cell, value)
	}
}

// checkPublished holds in every snapshot, settled or not. It returns the distances.
func checkPublished(t *rapid.T, s *percolator.Snapshot, tree Tree) map[string]int {
	stored, published := map[string]int{}, map[string]int{}
	for node, place := range tree.Reached(s, "") {
		stored[node] = place.Distance
	}
	for cell, value := range s.Scan(percolator.Row("published", tree.name)) {
		published[cell.Column], _ = strconv.Atoi(string(value))
	}
	if !maps.Equal(stored, published) {
		t.Fatalf("tree %q has %v, but Changed told of %v", tree.name, stored, published)
	}
	return stored
}

func (m model) check(t *rapid.T, s *percolator.Snapshot, tree Tree, nodes []string) {
	want := m.distances(tree.name)
	if got := checkPublished(t, s, tree); !maps.Equal(got, want) {
		t.Fatalf("tree %q has %v, want %v", tree.name, got, want)
	}
	if listed := s.Get(tree.graph.trees().At(tree.name)) != nil; listed != (len(want) > 0) {
		t.Fatalf("tree %q reaches %d nodes, and listed is %v", tree.name, len(want), listed)
	}
	for _, node := range nodes {
		path, err := tree.Path(s, node)
		distance, reached := want[node]
		if !reached && errors.Is(err, ErrUnreachable) {
			continue
		}
		if len(path) != distance+1 || !m.sources[tree.name][path[0]] || path[distance] != node {
			t.Fatalf("path to %q is %q, %v; want %d steps from a source", node, path, err, distance)
		}
		for i, to := range path[1:] {
			if !slices.Contains(m.edges[path[i]], to) {
				t.Fatalf("path %q takes an edge that is not there", path)
			}
		}
	}
}

func TestEqualsSearchFromScratch(t *testing.T) {
	rig.Check(t, func(t *rapid.T, mode rig.Mode) {
		g := Graph{Name: "g", Changed: publish, budget: rapid.SampledFrom([]int{1, 20, 100, 0}).Draw(t, "budget")}
		g.shrink = rapid.SampledFrom([]int{1, 1000, 1 << 20}).Draw(t, "shrink")
		r := rig.Draw(t, mode, impatient(g))
		nodes := []string{"", "\x00", "a\x00b"}
		for i := range rapid.IntRange(0, 12).Draw(t, "nodes") {
			nodes = append(nodes, strconv.Itoa(i))
		}
		// Beginning with a ring gives removals deep trees and cycles to work on.
		m := model{map[string][]string{}, map[string]map[string]bool{"": {"": true}, "a": {}, "ab": {}}}
		r.Write(0, func(tx *percolator.Tx) {
			g.Tree("").AddSource(tx, "")
			for i, node := range nodes {
				m.edges[node] = []string{nodes[(i+1)%len(nodes)], nodes[max(i-2, 0)]}
				g.SetEdges(tx, node, edgesTo(m.edges[node]...))
			}
		})
		for range rapid.IntRange(1, 3).Draw(t, "rounds") {
			for range rapid.IntRange(1, 8).Draw(t, "writes") {
				edits := make([]func(*percolator.Tx), rapid.IntRange(1, 4).Draw(t, "edits"))
				for i := range edits {
					edits[i] = m.drawEdit(t, g, nodes)
				}
				r.Write(percolator.Tag(rapid.IntRange(0, 2).Draw(t, "job")), func(tx *percolator.Tx) {
					for _, edit := range edits {
						edit(tx)
					}
				})
				r.Disturb(t)
				r.Look(func(s *percolator.Snapshot) { checkPublished(t, s, g.Tree("")) })
			}
			r.Finish()
			r.Look(func(s *percolator.Snapshot) {
				for tree := range m.sources {
					m.check(t, s, g.Tree(tree), nodes)
				}
				for _, table := range []string{"g.agenda", "g.phase"} {
					for cell := range s.Scan(percolator.Table(table)) {
						t.Fatalf("%v was left behind", cell)
					}
				}
			})
		}
	})
}

func TestSetEdgesReturnsTheDifference(t *testing.T) {
	g := Graph{Name: "g"}
	r := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer())
	edge := func(node, label string) Edge { return Edge{node, []byte(label)} }
	expect := func(what string, got []Edge, want ...Edge) {
		if !slices.EqualFunc(got, want, func(a, b Edge) bool { return a.Node == b.Node && slices.Equal(a.Label, b.Label) }) {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
	r.Write(0, func(tx *percolator.Tx) { g.SetEdges(tx, "x", []Edge{edge("a", "1"), edge("b", "1"), edge("c", "1")}) })
	r.Write(0, func(tx *percolator.Tx) {
		added, removed := g.SetEdges(tx, "x", []Edge{edge("d", "first"), edge("b", "2"), edge("d", "second"), edge("a", "1")})
		expect("added", added, edge("b", "2"), edge("d", "first"))
		expect("removed", removed, edge("b", "1"), edge("c", "1"))
		g.AddEdge(tx, "x", "a")
	})
	r.Look(func(s *percolator.Snapshot) {
		var all []Edge
		for _, e := range g.All(s) {
			all = append(all, e)
		}
		expect("all", all, edge("a", "1"), edge("b", "2"), edge("d", "first"))
		expect("into b", slices.Collect(g.In(s, "b")), edge("x", "2"))
		expect("into c", slices.Collect(g.In(s, "c")))
	})
}

func TestParkedJobDoesNotHoldUpOthers(t *testing.T) {
	g := Graph{Name: "g", budget: 1}
	o, broken := g.Observer(), false
	receive := o.Receive
	o.Receive = func(tx *percolator.Tx, job string, messages [][]byte, more bool) error {
		if broken && job == "" {
			return errors.New("broken")
		}
		return receive(tx, job, messages, more)
	}
	r, tree := rig.New(t, rig.OneStep, percolator.Options{Attempts: 1}, o), g.Tree("")
	buildRing(r, g, 10)
	r.Write(0, func(tx *percolator.Tx) { g.RemoveEdge(tx, "root", "0") })
	r.Work(2)
	r.Look(func(s *percolator.Snapshot) {
		if _, err := tree.Path(s, "0"); !errors.Is(err, ErrUnsettled) {
			t.Fatalf("a path in the middle of invalidation: got %v, want ErrUnsettled", err)
		}
	})

	broken = true
	r.Write(1, func(tx *percolator.Tx) { g.AddEdge(tx, "root", "new") })
	if err := r.Settle(t.Context()); !errors.Is(err, percolator.ErrParked) {
		t.Fatalf("got %v, want ErrParked", err)
	}
	broken = false
	expectReached := func(want int) {
		if got := countReached(r, tree); got != want {
			t.Fatalf("%d nodes are reached, want %d", got, want)
		}
	}
	expectReached(12)
	_, err := r.Retry(t.Context())
	r.Must(err)
	r.Finish()
	expectReached(2)
}

func TestForgottenTreeThatReturnsMissesNoEdit(t *testing.T) {
	g := Graph{Name: "g", budget: 1}
	r, tree := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer()), g.Tree("")
	// A step left from the tree's earlier life finds the source before its message arrives.
	r.Write(0, func(tx *percolator.Tx) {
		tree.AddSource(tx, "a")
		s := newSolver(g, tx, newMemo(), "")
		s.derive("", "a", 0)
		if tx.Get(g.trees().At("")) == nil {
			t.Error("the tree has a node, yet edits would pass it by")
		}
	})
}

func TestSourceThatComesAndGoesUnseenKeepsNoTree(t *testing.T) {
	g := Graph{Name: "g"}
	r, tree := rig.New(t, rig.OneStep, percolator.Options{}, g.Observer()), g.Tree("")
	r.Write(0, func(tx *percolator.Tx) { tree.AddSource(tx, "a") })
	r.Finish()
	// The tree's last node is dropped while the message about b is still on its way.
	r.Write(0, func(tx *percolator.Tx) {
		tree.RemoveSource(tx, "a")
		tree.AddSource(tx, "b")
		s := newSolver(g, tx, newMemo(), "")
		s.suspect("", "a")
		s.solve(finished)
		tree.RemoveSource(tx, "b")
	})
	r.Finish()
	r.Look(func(s *percolator.Snapshot) {
		if s.Get(g.trees().At("")) != nil {
			t.Error("the tree has no node, yet every edit would still visit it")
		}
	})
}
