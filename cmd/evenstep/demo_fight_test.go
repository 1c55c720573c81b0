package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/replay"
)

// awaitFights asks for the list of fights until it is as wanted.
func (d *demoProcess) awaitFights(t *testing.T, wanted func(*pb.FightListRsp) bool) *pb.FightListRsp {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	guest, _ := d.newGuest(t)
	seat, err := guest.Join(ctx, client.JoinOptions{Kind: "town"})
	if err != nil {
		t.Fatal(err)
	}
	for pace := time.Tick(500 * time.Millisecond); ; <-pace {
		list, err := client.Call(ctx, seat, &pb.FightListReq{})
		if err != nil {
			t.Fatal(err)
		}
		if wanted(list) {
			return list
		}
	}
}

func (d *demoProcess) checkFirstReplay(t *testing.T) {
	list := d.awaitFights(t, func(list *pb.FightListRsp) bool { return len(list.Replays) > 0 })
	data, _ := fetch(t, "http://"+d.game+list.Replays[0].ReplayUrl)
	r, err := replay.Parse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	if verdict, err := replay.Verify(t.Context(), r, fight.Game); err != nil || verdict.Status != replay.Verified {
		t.Errorf("%+v, %v", verdict, err)
	}
}

func checkReplaysAreWhole(t *testing.T, built, data string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(data, "replays", "*"))
	output, err := exec.Command(built, append([]string{"replay", "verify"}, files...)...).CombinedOutput()
	modules, _ := os.ReadDir(filepath.Join(data, "replays", "modules"))
	if err != nil || len(modules) != 1 || !strings.Contains(string(output), "its module") {
		t.Errorf("%v, with %d modules: %s", err, len(modules), output)
	}
}

func (d *demoProcess) checkWithoutGo(t *testing.T) {
	t.Helper()
	rsp, err := http.Get("http://" + d.game + "/fight.wasm")
	if err != nil {
		t.Fatal(err)
	}
	defer rsp.Body.Close()
	if body, _ := io.ReadAll(rsp.Body); rsp.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(body), "needs Go") {
		t.Errorf("%s: %s", rsp.Status, body)
	}
	d.awaitFights(t, func(list *pb.FightListRsp) bool { return len(list.Live) > 0 })
}

// startDuel leaves a fight of two new guests running.
func (d *demoProcess) startDuel(t *testing.T) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var seats [2]*client.Seat
	for i := range seats {
		guest, _ := d.newGuest(t)
		var err error
		seats[i], err = guest.Join(t.Context(), client.JoinOptions{Kind: "town"})
		must(err)
	}
	look, err := client.Call(t.Context(), seats[1], &pb.TownLookReq{})
	must(err)
	rival := look.Sightings[0].Entity
	asked, err := client.Call(t.Context(), seats[0], &pb.FightStartReq{Target: rival})
	must(err)
	_, err = client.Call(t.Context(), seats[1], &pb.FightAnswerReq{Challenge: asked.Challenge, Accept: true})
	must(err)
	d.awaitFights(t, func(list *pb.FightListRsp) bool {
		return len(list.Live) > 0 && list.Live[0].Contenders[1].Entity == rival
	})
}
