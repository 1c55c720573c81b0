package demo

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

func TestBotsFightSoonAndFewAtOnceAndGreetAVisitorOnce(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		start, done := time.Now(), make(chan struct{})
		go func() {
			defer close(done)
			crowd(t, server, evensteptest.Bots{Count: 8, Duration: 45 * time.Second, Play: vale.Stroll}, func() {})
		}()
		var first time.Duration
		var most int
		sides := map[pb.Kind]bool{}
		for range 40 {
			settle()
			list, err := client.Call(t.Context(), ann.seat, &pb.FightListReq{})
			if err != nil {
				t.Fatal(err)
			}
			if most == 0 {
				first = time.Since(start)
			}
			most = max(most, len(list.Live))
			for _, b := range list.Live {
				sides[b.Contenders[1].Kind] = true
			}
		}
		<-done
		if first > 10*time.Second || most > maxBotHunts+maxBotDuels || !sides[pb.Kind_KIND_HERO] || len(sides) < 2 {
			t.Errorf("the first after %v, %d at once, against %v", first, most, sides)
		}
		greeted := slices.ContainsFunc(texts(heard[*pb.ChatLine](ann)), func(line string) bool { return strings.HasPrefix(line, "Welcome, Ann!") })
		if asked := heard[*pb.FightChallenged](ann); len(asked) != 1 || !greeted {
			t.Errorf("Ann was asked %v, and greeted: %v", asked, greeted)
		}
	})
}

func TestAnyResidentAcceptsAChallenge(t *testing.T) {
	land := yard()
	inLand(t, land, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		crowd(t, server, evensteptest.Bots{Count: brawlers + 1, Duration: 6 * time.Second, Play: land.Stroll}, func() {
			for _, e := range ann.world.Entities() {
				if being := e.State(); being.Role == pb.Role_ROLE_RESIDENT && !being.Brawler {
					ann.mustStart(t, e.ID())
				}
			}
		})
		// It logged out in mid-fight.
		if ended := await[*pb.FightEnded](t, ann); ended.Verdict != pb.Verdict_VERDICT_WON {
			t.Errorf("ended: %v", ended)
		}
	})
}

func TestBotsDoNotPushPeoplesReplaysOffTheList(t *testing.T) {
	var town town
	for _, role := range slices.Concat(slices.Repeat([]pb.Role{pb.Role_ROLE_PERSON}, 30), slices.Repeat([]pb.Role{pb.Role_ROLE_RESIDENT}, 30)) {
		town.keep(&pb.Recording{Bout: &pb.Bout{Contenders: []*pb.Contender{{Role: role}}}})
	}
	firstPerson := slices.IndexFunc(town.recordings, func(r *pb.Recording) bool { return hasPerson(r.Bout) })
	if len(town.recordings) != maxListed || firstPerson != minBotsKept {
		t.Errorf("%d are listed, people's from %d on", len(town.recordings), firstPerson)
	}
}
