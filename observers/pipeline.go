package observers

import "example.com/percolator/observers/internal/crawl"

// Stage is a step of the pipeline: an observer of the crawl, or a feature.
type Stage = crawl.Stage

// Pipeline describes how work flows through the index, from the features' declarations.
func (ix *Index) Pipeline() []Stage {
	stages := crawl.Stages()
	for _, f := range ix.features {
		stage := Stage{Name: f.Name, Doc: f.Doc, After: crawl.StagesBefore(f), Observers: []string{}, Feature: true}
		if f.Observers != nil {
			for _, o := range f.Observers(ix) {
				stage.Observers = append(stage.Observers, o.Name)
			}
		}
		for _, needed := range f.Needs {
			stage.After = append(stage.After, needed.Name)
		}
		if stage.After != nil {
			stages = append(stages, stage)
		}
	}
	return stages
}
