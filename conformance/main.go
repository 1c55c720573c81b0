// Command conformance drives each client through the same scenarios, against a
// real server behind netsim, and ends with a line of JSON. `make conformance`
// builds the drivers and runs it; docs/testing.md has their protocol.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A driver is a program that maps orders to one SDK, and reports what it sees.
type driver struct {
	name    string
	client  string   // which passes a scenario only if all its drivers do
	command []string // none if its tools are missing
	// managed says that it has neither the lane nor battles.
	managed bool
	// broken has its reports spoiled, and must fail every scenario.
	broken bool
}

// A trial is one scenario for one driver, over each of the scenario's transports.
type trial struct {
	driver   *driver
	scenario scenario
	failures []string
}

func main() {
	log.SetFlags(0)
	drivers := []*driver{
		{name: "go", client: "go"},
		{name: "typescript", client: "typescript"},
		{name: "csharp", client: "csharp", managed: true},
		{name: "csharp-native", client: "csharp"},
		{name: "c", client: "c"},
	}
	for _, d := range drivers {
		flag.Func(d.name, "a word of the `command` that starts this driver; repeat it for each", func(word string) error {
			d.command = append(d.command, word)
			return nil
		})
	}
	pattern := flag.String("run", "", "run only the scenarios whose names match this `regexp`")
	parallel := flag.Int("parallel", 12, "how many scenarios run at once")
	flag.Parse()
	chosen, err := regexp.Compile(*pattern)
	if err != nil || *parallel < 1 || drivers[0].command == nil {
		log.Fatal("conformance needs -go, a valid -run and a positive -parallel; `make conformance` runs it")
	}
	trials := plan(append(drivers, &driver{name: "broken", client: "broken", command: drivers[0].command, broken: true}), chosen)
	if len(trials) == 0 {
		log.Fatalf("no scenario matches %q", *pattern)
	}

	began := time.Now()
	var running sync.WaitGroup
	slots := make(chan struct{}, *parallel)
	for _, t := range trials {
		slots <- struct{}{}
		running.Go(func() {
			t.run(drivers[0])
			<-slots
		})
	}
	running.Wait()
	if summarise(trials, time.Since(began)) > 0 {
		os.Exit(1)
	}
}

func plan(drivers []*driver, chosen *regexp.Regexp) (trials []*trial) {
	for _, s := range slices.Backward(scenarios) { // the longest first
		for _, d := range drivers {
			if d.command != nil && chosen.MatchString(s.name) && (!s.battles || !d.managed) {
				trials = append(trials, &trial{driver: d, scenario: s})
			}
		}
	}
	return trials
}

func (t *trial) run(rival *driver) {
	schemes := []string{"tcp"}
	if t.scenario.webSocket && !t.driver.broken {
		schemes = append(schemes, "ws")
	}
	for _, scheme := range schemes {
		s := &stage{driver: t.driver, rival: rival, scheme: scheme}
		if t.driver.broken {
			s.spoil = t.scenario.spoil
		}
		f := s.perform(t.scenario.play)
		switch {
		case !t.driver.broken && f != nil:
			t.failures = append(t.failures, fmt.Sprintf("over %s: %s\n%s", scheme, f.text, s.transcript.tail()))
		case t.driver.broken && f == nil:
			t.failures = append(t.failures, "passed with a broken driver")
		case t.driver.broken && !f.mismatch:
			t.failures = append(t.failures, "failed, but not for a wrong report: "+f.text)
		}
	}
	for _, failure := range t.failures {
		fmt.Printf("FAIL %s: %s: %s\n", t.driver.name, t.scenario.name, failure)
	}
}

func summarise(trials []*trial, took time.Duration) (failed int) {
	passed := map[string]int{}
	for _, s := range scenarios {
		var names []string
		good := map[string]bool{}
		for _, t := range trials {
			if t.scenario.name != s.name {
				continue
			}
			soFar, tried := good[t.driver.client]
			good[t.driver.client] = (soFar || !tried) && t.failures == nil
			if t.failures == nil && !t.driver.broken {
				names = append(names, t.driver.name)
			}
		}
		for client, ok := range good {
			if ok {
				passed[client]++
			} else {
				failed++
			}
		}
		if names != nil {
			fmt.Printf("ok   %-16s %s\n", s.name, strings.Join(names, " "))
		}
	}
	fmt.Printf("%d scenarios caught a broken driver. It took %v.\n", passed["broken"], took.Round(time.Second))
	fmt.Printf(`{"go":%d,"typescript":%d,"csharp":%d,"c":%d,"failed":%d}`+"\n",
		passed["go"], passed["typescript"], passed["csharp"], passed["c"], failed)
	return failed
}
