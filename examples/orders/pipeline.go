package main

import (
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/derive"
)

type order struct {
	Customer string
	Amount   int64
}

var (
	regions = percolator.ColumnOf[string]("customers", "region")
	orders  = percolator.ColumnOf[order]("orders", "order")
	revenue = derive.Sum[int64]{Name: "revenue"}

	byRegion = derive.Rule[order]{
		Name: "by-region", From: orders, Uses: []percolator.Column{regions.Column},
		Func: func(run *derive.Run, _ string, o order) error {
			if region, ok := regions.Find(run, o.Customer); ok {
				revenue.Add(run, region, o.Amount)
			}
			return nil
		},
	}

	pipeline = []percolator.Observer{byRegion.Observer(), revenue.Observer()}
)
