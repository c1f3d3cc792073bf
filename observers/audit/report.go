package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/percolator/internal/ignore"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/broken"
	"example.com/percolator/observers/page"
)

// The formats for CI.
const (
	GitHub api.Format = "github"
	SARIF  api.Format = "sarif"
	JUnit  api.Format = "junit"
)

// Formats are those of a [Report].
var Formats = []api.Format{api.Text, api.JSONLines, api.CSV, GitHub, SARIF, JUnit}

// How much the text format shows of one fault, and of a rule that is no error.
const (
	shownPages  = 5
	shownFaults = 10
)

// Report prints findings in its terminal's format.
type Report struct {
	api.Terminal
	Rules []*Rule // that were applied
	// Whole makes the text format leave out only the repeats of a target.
	Whole bool
	// Folder is put before each file's name in the formats that point to files from the working directory.
	Folder string
	// Complete, if set, is called with those findings that are shown, before they are.
	Complete func([]*Finding) error
	// Silenced and Known count the findings that were left out for the ignore file, and for a baseline.
	Silenced, Known int

	open   map[Severity]int
	fixed  int
	print  func(Finding) error
	all    []*Finding // to be shown by Close
	faults map[faultID]*repeated
}

type faultID struct {
	rule, target, message, cause string
	status                       Status
}

// repeated is one fault that any number of pages have.
type repeated struct {
	faultID
	pages int
	first []*Finding
}

// Failures returns how many errors and warnings have been added that are not fixed.
func (r *Report) Failures() int { return r.open[Error] + r.open[Warning] }

// Add takes a finding, and prints it if its format allows that yet.
func (r *Report) Add(f Finding) error {
	if r.open == nil {
		r.open, r.faults = map[Severity]int{}, map[faultID]*repeated{}
	}
	if f.Status == Fixed {
		r.fixed++
	} else {
		r.open[f.Severity]++
	}
	switch format := r.Format(); {
	case format == api.Text:
		r.gather(&f)
	case format == SARIF, format == JUnit, r.Complete != nil:
		r.all = append(r.all, &f)
	default:
		return r.printOne(f)
	}
	return nil
}

func (r *Report) gather(f *Finding) {
	id := faultID{f.Rule, f.TargetURL(), f.Message, f.Cause, f.Status}
	if f.Cause == f.URL {
		id.cause = "" // each page's own edit, as when a template changes
	}
	if r.faults[id] == nil {
		r.faults[id] = &repeated{faultID: id}
	}
	same := r.faults[id]
	same.pages++
	if len(same.first) < shownPages || r.Whole && id.target == "" {
		same.first, r.all = append(same.first, f), append(r.all, f)
	}
}

func (r *Report) beginList() (err error) {
	switch {
	case r.print != nil:
	case r.Format() == GitHub:
		r.print = r.annotate
	default:
		r.print, err = page.List[Request, Finding]{}.Printer(r.Terminal)
	}
	return err
}

func (r *Report) printOne(f Finding) error {
	if err := r.beginList(); err != nil {
		return err
	}
	return r.print(f)
}

// Close prints what is left, and a closing line.
func (r *Report) Close(coverage broken.Coverage, unchecked ...string) (err error) {
	if r.Complete != nil {
		if err := r.Complete(r.all); err != nil {
			return err
		}
	}
	switch r.Format() {
	case api.Text:
		r.printText()
	case SARIF:
		err = r.printSARIF()
	case JUnit:
		err = r.printJUnit()
	default:
		err = r.beginList()
		for i := 0; i < len(r.all) && err == nil; i++ {
			err = r.print(*r.all[i])
		}
	}
	if err = cmp.Or(err, r.Flush()); err == nil {
		r.Note("%s: %s.%s", api.Count(coverage.Pages, "page"), r.totals(), coverage.Unchecked(unchecked...))
	}
	return err
}

func (r *Report) totals() string {
	var parts []string
	for _, severity := range []Severity{Error, Warning, Notice} {
		if slices.ContainsFunc(r.Rules, func(rule *Rule) bool { return rule.Severity == severity }) {
			parts = append(parts, api.Count(r.open[severity], string(severity)))
		}
	}
	if r.fixed > 0 {
		parts = append(parts, fmt.Sprint(r.fixed, " fixed"))
	}
	if r.Known > 0 {
		parts = append(parts, fmt.Sprint(r.Known, " that the baseline has too"))
	}
	if r.Silenced > 0 {
		parts = append(parts, fmt.Sprint(r.Silenced, " silenced by ", ignore.FileName))
	}
	return strings.Join(parts, ", ")
}

// path returns a finding's file as the working directory sees it, or "" if it has none.
func (r *Report) path(f *Finding) string {
	if f.File == "" {
		return ""
	}
	return path.Join(r.Folder, f.File)
}

// place returns where a finding is, as editors read it.
func (r *Report) place(f *Finding) string {
	switch {
	case f.Line == nil:
		return cmp.Or(r.path(f), f.URL)
	case f.File == "":
		return fmt.Sprintf("%s line %d", f.URL, *f.Line)
	}
	return fmt.Sprintf("%s:%d:%d", r.path(f), *f.Line, *f.Column)
}

// sentence says what is wrong, but not where.
func sentence(f *Finding) string {
	text := f.Message
	if f.Target != nil {
		text = *f.Target + ": " + text
	}
	if f.Cause != "" && f.Cause != f.URL {
		text += " (caused by a change of " + f.Cause + ")"
	}
	return api.Inline(text)
}
