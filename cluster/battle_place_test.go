package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/wire"
)

func TestANewcomerJoinsABattleOnTheChosenTeam(t *testing.T) {
	f := battleStartFleet(t)
	game, gateway := f.plain(cluster.Game), f.plain(cluster.Gateway)
	for _, user := range []string{"ann", "bob", "cy", "di"} {
		f.player(gateway, user)
	}
	far := f.start(gateway, battle.Options{Roster: []string{"ann", "", "", ""}})
	near := game.kind.Match(far.ID())
	for _, places := range [][]int{nil, {-1}, {2, 4}} {
		if _, err := far.JoinAt(t.Context(), "bob", places...); err == nil {
			t.Fatalf("the places %v were taken", places)
		}
	}
	if place, err := far.JoinAt(t.Context(), "bob", 2, 3); place != 2 || err != nil {
		t.Errorf("from another node: %d, %v", place, err)
	}
	if place, err := near.JoinAt(t.Context(), "cy", 2, 3); place != 3 || err != nil {
		t.Errorf("on the match's node: %d, %v", place, err)
	}
	if _, err := far.JoinAt(t.Context(), "di", 2, 3); !errors.Is(err, wire.ErrRoomFull) {
		t.Errorf("a full team: %v", err)
	}
	if place, err := far.Join(t.Context(), "di"); place != 1 || err != nil {
		t.Errorf("any place: %d, %v", place, err)
	}
}

// resultReads counts how often result files have been read.
type resultReads struct {
	replay.Store
	n atomic.Int32
}

func (s *resultReads) Get(ctx context.Context, name string) ([]byte, error) {
	if strings.HasSuffix(name, ".result.json") {
		defer s.n.Add(1)
	}
	return s.Store.Get(ctx, name)
}

// A node that has lost the cluster may still reach the store.
func TestAResultStoredByANodeAfterItsBurialIsTakenUp(t *testing.T) {
	f := battleStartFleet(t)
	store, err := replay.OpenFolder(t.TempDir(), replay.FolderConfig{})
	if err != nil {
		t.Fatal(err)
	}
	refused, results := make(chan battle.Result, 64), make(chan battle.Result, 64)
	lost := f.node(cluster.Both, battleVersion("1"), battle.Config{Replays: store, OnResult: func(_ context.Context, r battle.Result) error {
		refused <- r
		return errors.New("no database")
	}})
	f.player(lost, "ann")
	m := f.start(lost, battle.Options{Roster: []string{"ann"}})
	m.Abort()
	battleNext(t, "the result", refused)
	lost.Stop()

	// Back to how the store was when the match ran.
	name := m.ID() + ".result.json"
	result, err := store.Get(t.Context(), name)
	var fields map[string]any
	if err = errors.Join(err, json.Unmarshal(result, &fields)); err != nil {
		t.Fatal(err)
	}
	fields["RunningUntil"] = time.Now().Add(time.Hour)
	mark, _ := json.Marshal(fields)
	if err := errors.Join(store.Put(t.Context(), name, mark), store.Delete(t.Context(), m.ID()+".replay")); err != nil {
		t.Fatal(err)
	}

	watched := &resultReads{Store: store}
	f.live = nil
	f.node(cluster.Game, battleVersion("1"), battle.Config{Replays: watched, OnResult: func(_ context.Context, r battle.Result) error {
		results <- r
		return nil
	}})
	clustertest.Await(t, "the mark is watched", func() bool { return watched.n.Load() > 0 })
	if err := store.Put(t.Context(), name, result); err != nil {
		t.Fatal(err)
	}
	if r := battleNext(t, "the result on another node", results); r.Match != m.ID() || r.Ending != battle.Aborted {
		t.Errorf("got %+v", r)
	}
}
