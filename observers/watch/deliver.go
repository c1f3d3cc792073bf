package watch

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// outbox has the messages that are not delivered, by watch and in order.
var outbox = percolator.ColumnOf[message]("outbox", "")

func outboxRow(id string, n uint64) string { return fmt.Sprintf("%s %016x", id, n) }

type message struct {
	ID   string
	Body []byte
}

func newMessageID() string { return "msg_" + hex.EncodeToString(random(16)) }

// delivery is how a watch's target has been answering.
type delivery struct {
	Delivered    uint64 // how many messages it has taken
	DeliveredAt  time.Time
	Error        string
	FailingSince time.Time
	NextTry      time.Time
	// One sender at a time has the claim, so messages go out in order and, crashes aside, once.
	Claim      string
	Process    string
	ClaimUntil time.Time
}

const (
	postTimeout = 10 * time.Second
	claimFor    = 2 * postTimeout
	longestWait = 5 * time.Minute
)

// process tells this process's claims from those of one that died.
var process = hex.EncodeToString(random(8))

// isClaimed goes by the time only on a shared store, since any other has one process.
func (d delivery) isClaimed(s *percolator.Snapshot, now time.Time) bool {
	return d.ClaimUntil.After(now) && (s.Remote() || d.Process == process)
}

// deliver posts a watch's messages in order, until there is none left, one fails, or another sender has the claim.
func deliver(ctx context.Context, ix page.Index, w watch) error {
	for {
		claim := hex.EncodeToString(random(8))
		m, claimed, err := claimNext(ctx, ix, w, claim)
		if err != nil || !claimed {
			return err
		}
		_, failure := post(ctx, ix, w, m)
		// The outcome is worth recording even if the process is stopping.
		recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), postTimeout)
		began := false
		err = ix.DB().Update(recording, func(tx *percolator.Tx) error {
			began = record(tx, w, claim, failure, ctx.Err() != nil)
			return nil
		})
		cancel()
		if began {
			ix.Log().Warn("a webhook has begun to fail", "watch", w.ID)
		}
		if err != nil || failure != nil {
			return err
		}
	}
}

// claimNext commits durably, so no message is ever sent that a crash could take back.
func claimNext(ctx context.Context, ix page.Index, w watch, claim string) (m message, claimed bool, err error) {
	err = ix.DB().Update(ctx, func(tx *percolator.Tx) error {
		d, now := deliveries.Get(tx, w.ID), time.Now()
		m, claimed = outbox.Find(tx, outboxRow(w.ID, d.Delivered))
		claimed = claimed && !d.isClaimed(tx.Snapshot, now)
		if claimed {
			d.Claim, d.Process, d.ClaimUntil = claim, process, now.Add(claimFor)
			deliveries.Set(tx, w.ID, d)
		}
		return nil
	})
	return m, claimed, err
}

// record gives up a claim with its outcome, and reports whether that is the first of a run of failures.
func record(tx *percolator.Tx, w watch, claim string, failure error, interrupted bool) (began bool) {
	d, now := deliveries.Get(tx, w.ID), time.Now()
	if d.Claim != claim {
		return false // the watch has been removed, or this took so long that another sender stepped in
	}
	d.Claim, d.Process, d.ClaimUntil = "", "", time.Time{}
	switch {
	case failure == nil:
		outbox.Delete(tx, outboxRow(w.ID, d.Delivered))
		d = delivery{Delivered: d.Delivered + 1, DeliveredAt: now}
	case !interrupted:
		began = d.FailingSince.IsZero()
		if began {
			d.FailingSince = now
		}
		d.Error, d.NextTry = failure.Error(), now.Add(min(max(now.Sub(d.FailingSince)/2, time.Second), longestWait))
	}
	deliveries.Set(tx, w.ID, d)
	return began
}

// post sends a message, signed as the Standard Webhooks specification says. Any answer but a 2xx is an error.
func post(ctx context.Context, ix page.Index, w watch, m message) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, w.Secret)
	mac.Write([]byte(m.ID + "." + now + "."))
	mac.Write(m.Body)
	status, err = ix.Post(ctx, w.Target, http.Header{
		"Content-Type":      {"application/json"},
		"Webhook-Id":        {m.ID},
		"Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}, m.Body)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return 0, fmt.Errorf("no answer within %s", postTimeout)
	case err != nil || status/100 == 2:
		return status, err
	case status/100 == 3:
		return status, fmt.Errorf("it answered %d, and redirects are not followed", status)
	}
	return status, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
}

// Tested is how a target answered a test.
type Tested struct {
	Status int `json:"status"`
}

// Test posts a message at once, apart from any that wait.
func Test(ctx context.Context, ix page.Index, q Request) (t Tested, err error) {
	var w watch
	var body []byte
	err = ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		if w, err = find(s, q); err != nil {
			return err
		}
		list, now := newEventList(s, ix, w), time.Now()
		list.add(Event{URL: w.URL, Kind: Trial, Time: now, Message: "this webhook works"})
		body, err = list.payload(now, now).encode()
		return err
	})
	if err != nil {
		return t, err
	}
	if t.Status, err = post(ctx, ix, w, message{newMessageID(), body}); err != nil {
		return t, api.Errorf(api.CodeInvalid, "see that the target is running and takes a JSON POST, or add the watch again with another", "the webhook failed: %v", err)
	}
	return t, nil
}
