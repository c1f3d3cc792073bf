package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"

	"example.com/percolator/internal/web/seedlist"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

// listedRejections is the most bad lines that an [Ingested] names.
const listedRejections = 100

// Ingested is the job that a list of seeds began, and the lines that were left out.
type Ingested struct {
	Job        observers.Job `json:"job"`
	Rejected   int           `json:"rejected"`
	Rejections []Rejection   `json:"rejections"` // the first of them
}

// Rejection says why a line holds no seed.
type Rejection struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

func ingest(ctx context.Context, s *Service, q IngestRequest) (Ingested, error) {
	read := seedlist.Read
	if kind, _, _ := mime.ParseMediaType(q.Seeds.ContentType); kind == linesType[0] || kind == jsonType[0] {
		read = readSeedRecords
	}
	result, taken := Ingested{Rejections: []Rejection{}}, 0
	var err, readErr error
	result.Job, err = s.index.Ingest(ctx, func(yield func(string) bool) {
		for key, err := range read(q.Seeds.Body) {
			if bad, ok := errors.AsType[*seedlist.LineError](err); ok {
				result.Rejected++
				if result.Rejected <= listedRejections {
					result.Rejections = append(result.Rejections, Rejection{bad.Line, bad.Err.Error()})
				}
				continue
			}
			readErr = err
			if err != nil || !yield(key) {
				return
			}
			taken++
		}
	}, q.Settings)
	switch {
	case readErr != nil:
		cause := *describe(readErr)
		if cause.Code == api.CodeInternal {
			cause.Code = api.CodeInvalid
		}
		cause.Message = fmt.Sprintf("the list could not be read past its first %d seeds: %s", taken, cause.Message)
		cause.Hint = "those may have been added; sending them again is safe"
		return result, &cause
	case taken == 0 && result.Rejected > 0:
		first := result.Rejections[0]
		return result, &api.Error{Code: api.CodeInvalid, Message: fmt.Sprintf("no usable seed: line %d: %s", first.Line, first.Reason), Hint: "give one http or https URL a line"}
	}
	return result, err
}

// readSeedRecords is like [seedlist.Read] for JSON Lines with a url field.
func readSeedRecords(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		lines := bufio.NewReaderSize(r, streamBuffer)
		for number := 1; ; number++ {
			line, err := lines.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				err = &api.Error{Code: api.CodeTooLarge, Message: fmt.Sprintf("line %d is longer than %d bytes", number, streamBuffer), Hint: ""}
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield("", err)
				return
			}
			if len(bytes.TrimSpace(line)) > 0 && !yield(seedOf(number, line)) || err != nil {
				return
			}
		}
	}
}

func seedOf(number int, line []byte) (string, error) {
	var seed api.PageRequest
	err := json.Unmarshal(line, &seed)
	if err == nil && seed.URL == "" {
		err = errors.New("it has no url")
	}
	if err != nil {
		return "", &seedlist.LineError{Line: number, Err: err}
	}
	return string(seed.URL), nil
}
