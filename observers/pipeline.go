package observers

import (
	"slices"

	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/percolator"
)

// Stage is a step of the pipeline: an observer of the crawl, or a feature.
type Stage = crawl.Stage

// Pipeline describes how work flows through the index, from the features' declarations.
// A feature that only answers queries is no stage.
func (ix *Index) Pipeline() []Stage {
	stages := crawl.Stages()
	isStage := func(name string) bool {
		return slices.ContainsFunc(stages, func(s Stage) bool { return s.Name == name })
	}
	for _, f := range ix.features {
		stage := Stage{Name: f.Name, Doc: f.Doc, After: append([]string{}, crawl.StagesBefore(f)...), Observers: []string{}, Feature: true}
		if f.Observers != nil {
			stage.Observers = appendNames(stage.Observers, f.Observers(ix))
		}
		for _, needed := range f.Needs {
			if isStage(needed.Name) {
				stage.After = append(stage.After, needed.Name)
			}
		}
		if len(stage.After)+len(stage.Observers) > 0 {
			stages = append(stages, stage)
		}
	}
	return stages
}

// appendNames appends the names of observers and of their companions.
func appendNames(names []string, observers []percolator.Observer) []string {
	for _, o := range observers {
		names = appendNames(append(names, o.Name), o.With)
	}
	return names
}
