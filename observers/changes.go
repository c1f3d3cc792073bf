package observers

import (
	"context"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/percolator/wire"
)

var changeFeed = feed.Feed{Name: "feed"}

// ChangeKind is what happened to a page.
type ChangeKind string

// The kinds of change. The feed tracks the reachable pages that have content.
const (
	Added        ChangeKind = "added"
	Changed      ChangeKind = "changed"
	Moved        ChangeKind = "moved"
	Removed      ChangeKind = "removed"
	BecameBroken ChangeKind = "broken"
)

// Change is a record of the feed.
type Change struct {
	Cursor feed.Cursor `json:"cursor"`
	Time   time.Time   `json:"time"`
	URL    string      `json:"url"`
	Kind   ChangeKind  `json:"kind"`
	To     string      `json:"to,omitempty"` // where a page moved
}

// Wire implements the stored encoding. The feed supplies the cursor and the time.
func (c *Change) Wire(codec *wire.Codec) {
	wire.String(codec, &c.URL)
	wire.String(codec, &c.Kind)
	wire.String(codec, &c.To)
}

// announce appends what the feed has to say about a page's new summary.
func announce(tx *percolator.Tx, key string, old, s summary) {
	tell := func(kind ChangeKind, to string) {
		changeFeed.Append(tx, wire.Encode(&Change{URL: key, Kind: kind, To: to}))
	}
	switch {
	case old.feed == s.feed:
	case old.feed.IsZero():
		tell(Added, "")
	case !s.feed.IsZero():
		tell(Changed, "")
	case s.state == Redirect:
		tell(Moved, documents.get(tx.Snapshot, key).location)
	default:
		tell(Removed, "")
	}
	if s.state == Broken && old.state != Broken {
		for range graph.In(tx.Snapshot, key) {
			tell(BecameBroken, "")
			break
		}
	}
}

// ChangesQuery selects records of the feed.
type ChangesQuery struct {
	Since  feed.Cursor // the last that was read, or [feed.Oldest]
	Site   string      // the key of any page in a site; empty for all
	Follow bool        // wait for more until the context is done
}

// Changes streams the feed. A cursor that is too old is a [feed.ErrExpired].
func (ix *Index) Changes(ctx context.Context, q ChangesQuery, emit func(Change) error) error {
	var in selection
	if err := ix.db.View(ctx, func(s *percolator.Snapshot) (err error) { in, err = selectSite(s, q.Site); return err }); err != nil {
		return err
	}
	read := changeFeed.Read
	if q.Follow {
		read = changeFeed.Follow
	}
	for entry, err := range read(ctx, ix.db, q.Since) {
		c := Change{Cursor: entry.Cursor, Time: entry.Time}
		if err == nil {
			err = wire.Decode(entry.Data, &c)
		}
		if err == nil && in.contains(c.URL) {
			err = emit(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
