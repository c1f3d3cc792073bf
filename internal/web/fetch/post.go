package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
)

// Post sends body to a URL that the user named, and returns the status of the answer. It follows no
// redirect and reads no robots.txt. Its errors never hold the URL, which for a webhook is a secret.
func (c *Client) Post(ctx context.Context, key string, header http.Header, body []byte) (status int, err error) {
	clock := startClock(ctx, c.options.Timeout)
	defer clock.stop()
	req, err := http.NewRequestWithContext(clock.ctx, http.MethodPost, "", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.URL = requestURL(key)
	req.Header.Set("User-Agent", c.options.UserAgent)
	maps.Copy(req.Header, header)
	resp, err := c.network.roundTrip(req, route{})
	switch {
	case err == nil:
		defer resp.Body.Close()
		drain(resp, clock)
		return resp.StatusCode, nil
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case clock.timedOut():
		return 0, fmt.Errorf("timed out: no answer within %s", c.options.Timeout)
	}
	if _, malformed := malformation(err); malformed { // the bad line could be an echo of the request
		return 0, errors.New("the answer is not valid HTTP")
	}
	return 0, errors.New(failure(err).Reason)
}
