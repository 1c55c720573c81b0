package sim_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim"
)

func TestMapBehavesAsAListOfPairs(t *testing.T) {
	type key struct {
		Name string
		At   [1]int8
		Red  bool
	}
	keys := rapid.Custom(func(t *rapid.T) key {
		n := rapid.Int8Range(-20, 20).Draw(t, "n")
		return key{"ab"[n&1:], [1]int8{n / 4}, n&2 != 0}
	})
	plan := planOf[sim.Map[key, int32]](t)
	rapid.Check(t, func(t *rapid.T) {
		var m sim.Map[key, int32]
		var order []key
		values := map[key]int32{}
		for i, k := range rapid.SliceOfN(keys, 100, 200).Draw(t, "keys") {
			want, had := values[k]
			if got, ok := m.Get(k); got != want || ok != had {
				t.Fatalf("Get(%v) = %d, %v", k, got, ok)
			}
			switch op := rapid.IntRange(0, 50).Draw(t, "op"); {
			case op == 33:
				m.Clear()
				clear(values)
				order = nil
			case op%3 == 1:
				if m.Delete(k) != had {
					t.Fatalf("Delete(%v) = %v", k, !had)
				}
				delete(values, k)
				order = slices.DeleteFunc(order, func(o key) bool { return o == k })
			default:
				m.Set(k, int32(i))
				if values[k] = int32(i); !had {
					order = append(order, k)
				}
			}
			encoded := plan.Encode(nil, &m)
			m = sim.Map[key, int32]{}
			if err := plan.Decode(&m, encoded); err != nil {
				t.Fatal(err)
			}
			var got []key
			for k := range m.All() {
				got = append(got, k)
			}
			if !slices.Equal(got, order) || m.Len() != len(order) {
				t.Fatalf("%d keys %v, want %v", m.Len(), got, order)
			}
		}
	})
}

func TestALoopOverAMapSurvivesItsRebuilding(t *testing.T) {
	var m sim.Map[int32, bool]
	for k := range int32(10) {
		m.Set(k, true)
	}
	var got []int32
	for k := range m.All() {
		got = append(got, k)
		m.Delete(k)
		m.Delete(k + 1)
		for i := range int32(30) {
			m.Set(100*(k+1)+i, true)
		}
	}
	if !slices.Equal(got, []int32{0, 2, 4, 6, 8}) || m.Len() != 150 {
		t.Errorf("visited %v and left %d", got, m.Len())
	}
}

func TestAHandleNeverFindsALaterObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p sim.Pool[int32]
		handles, alive := []sim.Handle{{}}, map[sim.Handle]int32{}
		for _, op := range rapid.SliceOf(rapid.IntRange(0, 99)).Draw(t, "ops") {
			if h := handles[op/2%len(handles)]; op%2 == 0 {
				if _, had := alive[h]; p.Remove(h) != had {
					t.Fatalf("Remove(%v) = %v", h, !had)
				}
				delete(alive, h)
			} else {
				h = p.Add(int32(len(handles)))
				alive[h], handles = int32(len(handles)), append(handles, h)
			}
			for _, h := range handles {
				if want, ok := alive[h]; (p.Get(h) != nil) != ok || ok && *p.Get(h) != want || p.Len() != len(alive) {
					t.Fatalf("Get(%v) is wrong among %d", h, p.Len())
				}
			}
		}
	})
}

func TestALoopOverAPoolSkipsWhatItAddsOrRemoves(t *testing.T) {
	var p sim.Pool[string]
	p.Add("a")
	b := p.Add("b")
	p.Add("c")
	var got string
	for _, v := range p.All() {
		got += *v
		p.Remove(b)
		p.Add("+")
	}
	for _, v := range p.All() {
		got += *v
	}
	if got != "ac"+"a+c+" {
		t.Errorf("visited %q", got)
	}
}

func TestAMaskedNumberIsNeverStoredAsItself(t *testing.T) {
	type hero struct{ HP sim.Masked[int32] }
	plan := planOf[hero](t)
	var a, b hero
	seen := map[uint64]bool{}
	for i := range int32(1000) {
		hp := 1234567 - i/2*9999
		a.HP.Set(hp)
		b.HP.Set(hp)
		if a.HP.Get() != hp || plan.Hash(&a) != plan.Hash(&b) || seen[plan.Hash(&a)] {
			t.Fatalf("set %d: got %d, or the key is not fresh and repeatable", hp, a.HP.Get())
		}
		seen[plan.Hash(&a)] = true
		if bytes.Contains(plan.Encode(nil, &a), binary.LittleEndian.AppendUint32(nil, uint32(hp))) {
			t.Fatalf("%d is in plain sight", hp)
		}
	}
	a.HP.Set(-40)
	b.HP.Set(55)
	if d := plan.Diff(&a, &b); len(d) != 1 || d[0].String() != "HP: -40 vs 55" {
		t.Errorf("diff %v", d)
	}
	if got := plan.Layout().String(); got != "{HP masked int32}" {
		t.Errorf("layout %s", got)
	}
}
