package referee

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

type bench struct {
	*Referee
	in  sim.Inputs
	log []string
}

func newBench(players int, machine sim.Machine) *bench {
	b := &bench{in: sim.Inputs{Held: make([]byte, 3*players), Presence: make([]sim.Presence, players)}}
	b.Referee = New(lockstep.Rules{Players: players, Rate: 10, HashEvery: 10}, machine, func(d Desync) { b.log = append(b.log, fmt.Sprint(d)) })
	b.pass(30)
	return b
}

func (b *bench) pass(ticks int) {
	for range ticks {
		if err := b.Tick(&b.in); err != nil {
			panic(err)
		}
		b.in.Number++
	}
}

// Each letter is a place's hash, and a dot is silence.
func TestHashVotes(t *testing.T) {
	for votes, want := range map[string]string{
		"aaa": "", "aba": "{9 [1]}", "baa": "{9 [0]}", "aab": "{9 [2]}", "ab": "{9 []}", "abc": "{9 []}", "a.": "",
		"ab.": "{9 []}", "aab..": "{9 []}", "bbaaa": "{9 [0 1]}", "aabb": "{9 []}",
	} {
		b := newBench(len(votes), nil)
		for place, vote := range votes {
			if vote != '.' {
				b.Hashes(place, 9, []uint64{uint64(vote), uint64(vote), uint64(vote), uint64(place)}) // the last tick has not closed
			}
		}
		if b.pass(400); strings.Join(b.log, " ") != want {
			t.Errorf("%s: got %v, want %q", votes, b.log, want)
		}
	}
}

// A letter is a claim. A dot is away, a plus plays on, and a minus has played on
// and is now away.
func TestResults(t *testing.T) {
	for claims, want := range map[string]string{
		"aa": "unanimous a after 0 []", "aab": "majority a after 0 [2]", "aa.": "majority a after 10 []", "aa+": "majority a after 10 [2]",
		"a": "unconfirmed a after 0 []", "a.": "unconfirmed a after 50 []", "aa..": "unconfirmed a after 50 []",
		"ab": "none - after 0 []", "ab.": "none - after 50 []", "a+": "", "a-": "", "a?": "", "aa+++": "", "..": "",
	} {
		b := newBench(len(claims), nil)
		for place, claim := range claims {
			if claim >= 'a' {
				b.Claim(place, lockstep.Result{Ticks: 15, Data: string(claim)})
				b.Claim(place, lockstep.Result{Ticks: 15, Data: "second thoughts"})
			}
			if claim == '+' || claim == '-' {
				b.Hashes(place, 19, []uint64{1})
			}
			if claim == '.' || claim == '-' {
				b.in.Presence[place] = sim.Away
			}
		}
		got := ""
		for waited := 0; waited < 200 && got == ""; waited++ {
			if v, settled := b.Settle(false); settled {
				got = fmt.Sprint(v.Basis, " ", (v.Data + "-")[:1], " after ", waited, " ", b.named.list())
			}
			b.pass(1)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", claims, got, want)
		}
	}
}

func TestTheServersSimulationBeatsAnyMajority(t *testing.T) {
	machine, err := sumgame.Game.Open(sim.Setup{Players: 4, Data: sumgame.Data(40, 0)})
	if err != nil {
		t.Fatal(err)
	}
	b := newBench(4, machine)
	right, _ := machine.Hash()
	b.Hashes(0, 29, []uint64{1})
	b.Hashes(1, 29, []uint64{1})
	b.Claim(2, lockstep.Result{Ticks: 20})
	b.Hashes(3, 29, []uint64{right})
	if _, settled := b.Settle(true); settled || fmt.Sprint(b.log) != "[{29 [0]} {29 [1]} {19 [2]}]" {
		t.Errorf("settled %t, desyncs %v", settled, b.log)
	}
	b.pass(10)
	if v, _ := b.Settle(false); v.Basis != Simulated || v.Ticks != 40 {
		t.Errorf("%+v", v)
	}
}
