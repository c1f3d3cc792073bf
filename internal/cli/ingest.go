package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync/atomic"

	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/internal/web/seedlist"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

type ingestFlags struct {
	URLs   []string `json:"urls,omitzero" arg:"URL"`
	File   string   `json:"file,omitzero" arg:"F" flag:"file,f" doc:"Read seeds from F, a list or a CSV; - is standard input."`
	Detach bool     `json:"detach,omitzero" doc:"Print the job's id once the seeds are durable, and do not wait."`
	server.IngestRequest
}

func (a *app) ingest(siteFlags []api.Param) server.Operation {
	return api.Command[*server.Service, ingestFlags]{
		Command: "ingest [URL...] [--file F|-] [--detach]",
		Summary: "Add seeds and crawl their sites",
		Help: `Add seeds and wait until all that they caused has settled.

The flags that shape a crawl are stored with the site. Ingesting a known seed
refreshes its site and replaces only the flags that are given.`,
		Example: `percolator ingest https://example.com/
percolator ingest https://example.com/docs/ --scope dir --exclude '\.pdf$'
percolator ingest --file seeds.csv --detach`,
		Group:  api.GroupCrawl,
		Params: siteFlags,
		Run:    a.runIngest,
	}
}

func (a *app) runIngest(ctx context.Context, _ api.Terminal, q ingestFlags) error {
	if err := q.Validate(a.features...); err != nil {
		return api.Usage("%w", err)
	}
	if len(q.URLs) == 0 && q.File == "" {
		return api.Usage("give at least one URL, or --file")
	}
	source := &seedSource{typed: q.URLs, name: q.File}
	if err := source.open(); err != nil {
		return err
	}
	defer source.file.Close()
	seeds := seedUpload(source.keys())
	defer seeds.Close()
	q.Seeds = api.Upload{ContentType: "application/jsonl", Body: seeds}
	ingested, err := server.Ingest.Call(ctx, a, q.IngestRequest)
	if err != nil && source.empty.Load() {
		return failed("give http or https URLs, one a line in a file", "%w", cmp.Or(source.err, errors.New("there is no usable seed")))
	}
	if err != nil {
		return err
	}
	if q.Detach {
		err = a.detach(ingested.Job)
	} else {
		err = a.await(ctx, ingested.Job.ID)
	}
	switch rejected := source.rejected + ingested.Rejected; {
	case err != nil:
		return err
	case source.err != nil:
		return failed("the seeds before that were added", "%w", source.err)
	case rejected > 0:
		return failed("the others were added; mend these and ingest them", "%s could not be used", api.Count(rejected, "seed"))
	}
	return nil
}

// seedUpload streams keys as JSON Lines.
func seedUpload(keys iter.Seq[api.URL]) io.ReadCloser {
	body, w := io.Pipe()
	go func() {
		buffer := bufio.NewWriterSize(w, 64<<10)
		for key := range keys {
			if api.WriteJSON(buffer, api.PageRequest{URL: key}) != nil {
				break // the buffer keeps the error
			}
		}
		w.CloseWithError(buffer.Flush())
	}()
	return body
}

func (a *app) detach(job observers.Job) error {
	switch {
	case a.config.Store != "":
		a.Note("Nothing is fetched unless 'percolator serve' or 'percolator wait' runs on this store.")
	case !holder.DaemonRunning(a.config):
		a.Note("No daemon is running: nothing is fetched until 'percolator serve' or 'percolator wait' runs.")
	}
	if a.json {
		return api.WriteJSON(a, job)
	}
	a.Line("%s", job.ID)
	return nil
}

// seedSource streams the seeds on the command line and in a file, and names the bad ones.
type seedSource struct {
	typed []string
	name  string
	file  io.ReadCloser

	// These may be read once the server has had the last seed.
	rejected int
	err      error       // that ended the file early
	empty    atomic.Bool // the end came with no good seed
}

func (s *seedSource) open() (err error) {
	s.file = io.NopCloser(os.Stdin)
	switch s.name {
	case "":
	case "-":
		s.name = "standard input"
	default:
		s.file, err = os.Open(s.name)
	}
	return err
}

func (s *seedSource) keys() iter.Seq[api.URL] {
	return func(yield func(api.URL) bool) {
		taken := false
		defer func() { s.empty.Store(!taken) }()
		offer := func(where, key string, err error) bool {
			if err != nil {
				s.rejected++
				note("%s", api.Inline(where+err.Error()))
				return true
			}
			taken = true
			return yield(api.URL(key))
		}
		for _, typed := range s.typed {
			if key, err := seedlist.ParseArgument(typed); !offer("", key, err) {
				return
			}
		}
		if s.name == "" {
			return
		}
		where := s.name + ": "
		for key, err := range seedlist.Read(s.file) {
			if _, badLine := errors.AsType[*seedlist.LineError](err); err != nil && !badLine {
				s.err = fmt.Errorf("%s%w", where, err)
			} else if !offer(where, key, err) {
				return
			}
		}
	}
}
