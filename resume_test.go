package evenstep_test

import (
	"context"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestCutConnectionHealsWithNothingLost(t *testing.T) {
	for _, scheme := range []string{"tcp", "ws"} {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				r.defineChat(evenstep.RoomConfig[chat]{})
				ann := r.player(client.Config{URL: scheme + "://game.test:7470", Token: "ann"}).connect()
				bob := r.login("bob")
				ann.echo("hello")
				annSeat, bobSeat := ann.join("chat"), bob.join("chat")

				ann.goOffline()
				say(t, bobSeat, "from bob")
				say(t, annSeat, "from ann")
				bob.inbox.want("from bob")
				ann.goOnline()

				ann.inbox.want("from bob", "from ann")
				bob.inbox.want("from ann")
				ann.states.want("resuming disconnected", "connected")
				r.events.want("join ann", "join bob", "away ann", "back ann fresh=false")
			})
		})
	}
}

func TestResumeTakesOneRoundTrip(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ann := r.login("ann")
		arrived := make(chan time.Time, 1)
		client.On(ann.Client, func(*testpb.Note, *client.Seat) { arrived <- time.Now() })
		pass(time.Minute)
		start := time.Now()
		ann.link.Cut()
		r.push("ann", "missed")
		wantEqual(t, "time to dial and then to resume", (<-arrived).Sub(start), rtt+rtt)
	})
}

func TestCallRunsOnceAndKeepsItsContextThroughACut(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.onDo(func(ctx context.Context, _ *evenstep.Session, text string) (string, error) {
			r.events.add("%s", text)
			return "", sleep(ctx, 10*time.Second)
		})
		ann := r.login("ann")
		call := ann.doLater("buy")
		settle()
		ann.goOffline()
		pass(100 * time.Second)
		ann.goOnline()
		must(t, <-call)
		r.events.want("buy")
	})
}

func TestForgedOrReplayedResumeIsRefusedAndHarmless(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		first := r.peer().login("ann")
		ann := r.peer()
		ann.write(link.AppendSystem(hello(), first.resumeRequest(5)))
		ann.read(new(syspb.ResumeRsp))
		first.wantClose(wire.ErrSuperseded, false)

		for name, change := range map[string]func(*syspb.ResumeReq){
			"a replay":           func(*syspb.ResumeReq) {},
			"an older attempt":   func(req *syspb.ResumeReq) { req.Attempt, req.Proof = 4, first.resumeRequest(4).Proof },
			"a raised attempt":   func(req *syspb.ResumeReq) { req.Attempt = 1000 },
			"a changed position": func(req *syspb.ResumeReq) { req.Attempt, req.Received, req.Proof = 6, 9, first.resumeRequest(6).Proof },
			"no proof":           func(req *syspb.ResumeReq) { req.Attempt, req.Proof = 1000, nil },
			"another session":    func(req *syspb.ResumeReq) { req.SessionId = make([]byte, 16) },
		} {
			req := first.resumeRequest(5)
			change(req)
			p := r.peer()
			p.write(link.AppendSystem(hello(), req))
			if answer := p.await(idOf(&syspb.ResumeRsp{})); !answer.Error {
				t.Fatalf("%s was accepted", name)
			} else {
				wantError(t, link.ParseRefusal(answer.Body), wire.ErrNoSession)
			}
		}
		ann.write(ann.numbered(&testpb.EchoReq{}))
		ann.read(new(testpb.EchoRsp))

		// The forged attempts did not use up the real client's numbers.
		next := r.peer()
		next.write(link.AppendSystem(hello(), first.resumeRequest(6)))
		next.read(new(syspb.ResumeRsp))
	})
}

func TestExpiredSessionIsFollowedByANewLoginAndAResync(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRecordingRig(t)
		ann := r.login("ann")
		ann.goOffline()
		call := ann.doLater("never sent")
		say(t, ann, "never sent")
		r.push("ann", "never seen")
		pass(2*time.Minute - time.Second)
		r.events.want("login")
		pass(time.Second)
		r.events.want("end expired")
		r.wantNothingLeft()

		ann.goOnline()
		wantError(t, <-call, wire.ErrOutcomeUnknown)
		ann.inbox.want("resync")
		say(t, ann, "afresh")
		r.events.want("login", "resync", "afresh")
	})
}
