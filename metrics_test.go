package evenstep_test

import (
	"testing"
	"time"

	"github.com/evenstep/evenstep"
)

func TestMetricsFollowASessionFromLoginToItsEnd(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{TickRate: 10})
		ann, bob := r.login("ann"), r.login("bob")
		ann.join("chat")
		bob.join("chat")
		ann.echo("one")
		ann.echo("two")
		pass(10 * time.Second)
		ann.link.Cut()
		bob.goOffline()
		settle()
		for series, want := range map[string]float64{
			`connections{transport="tcp"}`: 1, "sessions": 2, "sessions_away": 1, "logins_total": 2,
			`connections_closed_total{reason="evenstep.disconnected"}`: 2,
			`resumes_total{result="resumed"}`:                          1,
			`messages_received_total{type="EchoReq"}`:                  2,
			`rooms{kind="chat"}`:                                       1, `seats{kind="chat"}`: 2,
			`tick_seconds_count{kind="chat"}`: 103,
		} {
			r.wantMetric(series, want)
		}
		wantBetween(t, "mean round trip", r.metric("rtt_seconds_sum")/max(r.metric("rtt_seconds_count"), 1), 0.019, 0.021)
		wantBetween(t, "handlers timed", r.metric("handler_seconds_count"), 2, 4)
		wantBetween(t, "bytes sent", r.metric("sent_bytes_total"), 200, 2000)

		r.srv.Session("ann").Kick(errNoGold)
		pass(3 * time.Minute)
		r.wantMetric(`sessions_ended_total{reason="game"}`, 1)
		r.wantMetric(`sessions_ended_total{reason="evenstep.expired"}`, 1)
		r.wantNothingLeft()
	})
}
