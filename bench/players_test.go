package main

import (
	"maps"
	"testing"
)

func TestAWorldThatDidNotDoItsWorkFailsTheRun(t *testing.T) {
	good := sample{onTime: 1, inView: 52, pathGap: 2, workDone: 1, stranded: 0}
	if err := world.verify(results{"evenstep": {good, good}}); err != nil {
		t.Fatal(err)
	}
	for c, value := range (sample{onTime: 0.97, inView: 40, pathGap: 3, workDone: 0.9, stranded: 1}) {
		bad := maps.Clone(good)
		bad[c] = value
		if world.verify(results{"evenstep": {good, bad}}) == nil {
			t.Errorf("a round with %q at %v passed", c.title, value)
		}
	}
}

func TestOnlyPicksRowsAndParts(t *testing.T) {
	trials, parts, err := choose(world.trials(options{}), world.parts, "evenstep,crowd")
	if err != nil || len(trials) != 1 || trials[0].row != "evenstep" || len(parts) != 1 || parts[0].name != "crowd" {
		t.Errorf("chose %v and %v: %v", trials, parts, err)
	}
	if _, _, err := choose(world.trials(options{}), world.parts, "rollback"); err == nil {
		t.Error("another benchmark's part was accepted")
	}
}
