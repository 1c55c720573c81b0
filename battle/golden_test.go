package battle

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/sumgame"
)

func (m method[Req, Rsp]) list(types golden.Types) {
	k := new(Kind)
	k.config.Name = "duel"
	golden.Call[Req, Rsp](types, m.name(k))
}

func TestCallsOfEarlierReleasesAreReadWhole(t *testing.T) {
	types := golden.Types{}
	for _, m := range []interface{ list(golden.Types) }{buildsCall, versionsCall, startCall, findCall, followCall, orderCall, permitCall, ownsCall} {
		m.list(types)
	}
	golden.Messages(t, "calls.txt", types)
}

func TestAResultOfFormat1IsReadWholeAndANewerOneRefused(t *testing.T) {
	d, err := sumgame.Game.Describe()
	if err != nil {
		t.Fatal(err)
	}
	d = new(*d)
	d.Identity.Kit = 1
	truth := lockstep.Result{Ticks: 90, Hash: 1<<63 + 1, Kind: 2, Data: "\x01\x02\x03\x04\x05\x06\x07\xff"}
	want := &pending{
		Result: Result{Match: "m_7", Kind: "duel", Identity: d.Identity, Outcome: Outcome{
			Provisional: true, Seed: 1<<63 + 2, Err: errors.New("why"),
			Players: []Player{{UserID: "ann", Left: true}, {UserID: "b\xff", Place: 1, Desynced: true}},
		}},
		description: d, claims: map[int]lockstep.Result{1: {Ticks: 80, Hash: 3, Kind: 1, Data: "x"}},
		node: 7, saved: true, runningUntil: time.Date(2026, 5, 4, 3, 2, 1, 0, time.UTC),
	}
	want.finish(d, truth, Majority)
	file := golden.File(t, resultName("format-1"), func() []byte {
		data, _ := want.marshal()
		return data
	})
	if got, err := parseResult(file); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	golden.Packets(t, "numbers.txt", map[string][]byte{
		"bases": {byte(Unconfirmed), byte(Majority), byte(Unanimous), byte(Simulated), byte(Verified)},
	})

	newer := bytes.Replace(file, []byte(`"Format":1`), []byte(`"Players":"changed","Format":2`), 1)
	if _, err := parseResult(newer); err == nil || !strings.Contains(err.Error(), "of format 2") {
		t.Errorf("a newer one gives %v", err)
	}
}
