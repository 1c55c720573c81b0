package console_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/console/internal/sandbox"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func wantReason(t testing.TB, err error, want *wire.Error, reason string) (args map[string]string) {
	t.Helper()
	got, _ := errors.AsType[*wire.Error](err)
	if !errors.Is(err, want) || got.Args["reason"] != reason {
		t.Fatalf("got %v, want %v with the reason %q", err, want, reason)
	}
	return got.Args
}

func listen(heard *atomic.Value) func(*client.Client) {
	return func(c *client.Client) {
		client.On(c, func(news *pb.News, _ *client.Seat) { heard.Store(string(news.Padding)) })
	}
}

func TestKickEndsASessionAndIsLogged(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	const user = "ann\nlevel=ERROR"
	ann := r.connect(user)
	equal(t, "sessions", r.post("kick", object{"user": user, "reason": "rude"})["sessions"], any(1.0))
	wantReason(t, r.ending(ann), wire.ErrKicked, "rude")
	r.connect(user)
	equal(t, "the actions", column(r.get("actions"), "order"), `{"user":"ann\nlevel=ERROR","reason":"rude"}`)
	if log := r.log.String(); !strings.Contains(log, `msg="an operator acted" action=kick`) || strings.Contains(log, "\nlevel=ERROR") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestBanHoldsThroughARestartUntilItIsLifted(t *testing.T) {
	t.Parallel()
	config := console.Config{File: filepath.Join(t.TempDir(), "new", "bans.json")}
	r := alone(t, config)
	ann, bob := r.connect("ann"), r.connect("bob")
	r.post("ban", object{"user": "ann", "reason": "speed", "seconds": 3600})
	until := must(time.Parse(time.RFC3339, wantReason(t, r.ending(ann), wire.ErrBanned, "speed")["until"]))
	if left := time.Until(until); left < 50*time.Minute || left > time.Hour {
		t.Errorf("the ban ends in %v", left)
	}
	equal(t, "bob", bob.Err(), nil)
	r.stop()

	r = alone(t, config)
	wantReason(t, r.refusal("ann"), wire.ErrBanned, "speed")
	equal(t, "ann's call", r.call("ann"), http.StatusForbidden)
	equal(t, "bob's call", r.call("bob"), http.StatusOK)
	equal(t, "bans", column(r.get("bans?search=SPEED"), "user"), "ann")
	r.post("unban", object{"user": "ann"})
	r.connect("ann")
}

func TestStoredPolicyOfVersion1IsRead(t *testing.T) {
	t.Parallel()
	config := console.Config{File: filepath.Join(t.TempDir(), "bans.json")}
	must(0, os.WriteFile(config.File, must(os.ReadFile("testdata/policy-1.json")), 0o600))
	r := alone(t, config)
	equal(t, "the end of a ban for good", wantReason(t, r.refusal("ann"), wire.ErrBanned, "speed")["until"], "")
	r.connect("bob") // whose ban is over, and who is allowed
	equal(t, "another's call", r.call("cy"), http.StatusServiceUnavailable)
}

func TestAFileThatIsDamagedOrRemovedMeanwhileLiftsNoBan(t *testing.T) {
	t.Parallel()
	config := console.Config{File: filepath.Join(t.TempDir(), "bans.json")}
	must(0, os.WriteFile(config.File, []byte(`{"version":1,"bans":{"ann":{"reason":"by hand"}}}`), 0o600))
	r := alone(t, config)
	must(0, os.WriteFile(config.File, []byte(`{"vers`), 0o600))
	if why := r.want(http.StatusServiceUnavailable, http.MethodPost, "/api/ban", `{"user":"bob"}`); !strings.Contains(why, "mend or remove") {
		t.Errorf("the refusal is %s", why)
	}
	equal(t, "the damaged file", string(must(os.ReadFile(config.File))), `{"vers`)
	must(0, os.Remove(config.File))
	r.post("ban", object{"user": "bob"})
	r.stop()

	r = alone(t, config)
	equal(t, "bans", column(r.get("bans"), "user"), "bob,ann")
	wantReason(t, r.refusal("ann"), wire.ErrBanned, "by hand")
}

func TestBanEndsByItself(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	r.post("ban", object{"user": "ann", "seconds": 1})
	r.awaitColumn("bans", "user", "")
	r.connect("ann")
}

func TestBanThatCannotBeStoredIsNotInForce(t *testing.T) {
	t.Parallel()
	config := console.Config{File: filepath.Join(t.TempDir(), "bans.json")}
	r := alone(t, config)
	must(0, os.Mkdir(config.File, 0o700))
	r.want(http.StatusServiceUnavailable, http.MethodPost, "/api/ban", `{"user":"ann"}`)
	r.connect("ann")
}

func TestBanCatchesALoginThatIsUnderWay(t *testing.T) {
	t.Parallel()
	r, server := newRig(t)
	srv := evenstep.NewServer(server)
	evenstep.DefineData(srv, func(context.Context, *evenstep.Session) (*int, error) {
		r.post("ban", object{"user": "ann", "reason": "late"})
		return new(int), nil
	}, nil)
	r.serveAlone(srv, console.Config{})
	ann, _ := r.dial(client.Config{Token: "ann"})
	wantReason(t, r.ending(ann), wire.ErrBanned, "late")
}

func TestMaintenanceLetsInOnlyTheListedAndTheRestComeBackByThemselves(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	var told atomic.Value
	ann := must(r.dial(client.Config{Token: "ann", OnState: func(_ client.State, reason error) {
		if e, ok := errors.AsType[*wire.Error](reason); ok && e.Is(wire.ErrMaintenance) {
			told.Store(e.Args["reason"])
		}
	}}))
	r.post("maintenance", object{"on": true, "reason": "back at six", "allow": []string{"zed", "tester"}})
	r.connect("tester")
	equal(t, "bob's call", r.call("bob"), http.StatusServiceUnavailable)
	equal(t, "sessions", column(r.get("sessions"), "user"), "ann,tester")

	r.post("maintenance", object{"on": true, "reason": "back at seven", "end_sessions": true})
	r.await("ann is told", func() bool { return told.Load() == "back at seven" })
	r.await("ann's new login is refused", func() bool { return strings.Contains(r.log.String(), "login refused") })
	equal(t, "sessions", column(r.get("sessions"), "user"), "tester")

	r.post("maintenance", object{"on": false})
	r.awaitColumn("sessions", "user", "ann,tester")
	equal(t, "ann", ann.Err(), nil)
}

func TestAnnouncementBecomesTheGamesNotify(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{Announce: func(text string) wire.Message {
		if text == "nothing" {
			return nil
		}
		return sandbox.Announce(text)
	}})
	var heard atomic.Value
	r.connect("ann", listen(&heard))
	r.want(http.StatusBadRequest, http.MethodPost, "/api/announce", `{"text":" "}`)
	r.want(http.StatusServiceUnavailable, http.MethodPost, "/api/announce", `{"text":"nothing"}`)
	equal(t, "sessions", r.post("announce", object{"text": "五分钟后重启"})["sessions"], any(1.0))
	r.await("ann hears", func() bool { return heard.Load() == "五分钟后重启" })
}

type watched struct {
	net.Listener
	closed atomic.Bool
}

func (w *watched) Close() error {
	w.closed.Store(true)
	return w.Listener.Close()
}

func TestDrainEndsServeAndThenTheConsole(t *testing.T) {
	t.Parallel()
	ln := &watched{Listener: must(net.Listen("tcp", anyPort))}
	r := alone(t, console.Config{Listener: ln})
	r.connect("ann")
	r.post("drain", object{"node": 0})
	equal(t, "Serve's error", <-r.served, nil)
	r.await("the console has closed", ln.closed.Load)
}
