package evensteptest_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func double(bot *evensteptest.Bot) bool {
	return bot.Measure(func(ctx context.Context) error {
		_, err := client.Call(ctx, bot, &DoubleReq{1})
		return err
	})
}

func run(t *testing.T, bots evensteptest.Bots) evensteptest.Report {
	t.Helper()
	report, err := bots.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestBotsRampUpAndReportWhatTheyMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := evensteptest.Serve(t, newGame())
		var connected []int
		report := run(t, evensteptest.Bots{
			Count: 10, Ramp: 2500 * time.Millisecond, Duration: 4500 * time.Millisecond,
			Config: func(index int) client.Config {
				profile := netsim.Profile{RTT: 20 * time.Millisecond}
				if index == 9 {
					profile.RTT = 200 * time.Millisecond
				}
				config, _ := server.NewLink(profile)
				return config
			},
			Play: func(ctx context.Context, bot *evensteptest.Bot) error {
				for range 5 {
					double(bot)
				}
				<-ctx.Done()
				return ctx.Err()
			},
			Progress: func(r evensteptest.Report) { connected = append(connected, r.Connected) },
		})
		if want := []int{4, 8, 10, 10}; !slices.Equal(connected, want) {
			t.Errorf("progress showed %v connected, want %v", connected, want)
		}
		if report.Errors != 0 || report.Sent != 50 || report.Received != 60 || report.RTT.Samples != 50 {
			t.Errorf("report %+v", report)
		}
		if rtt := report.RTT; rtt.P50.Milliseconds() != 20 || rtt.P99.Milliseconds() != 200 {
			t.Errorf("round trips %+v, want a median of 20 ms and a p99 of 200 ms", rtt)
		}
	})
}

func TestEveryFailureIsCountedOnceUnderItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const badToken, cut, kicked, givesUp, refused, unanswered, count = 0, 1, 2, 3, 4, 5, 6
		game := newGame()
		server := evensteptest.Serve(t, game)
		var links [count]*netsim.Link
		report := run(t, evensteptest.Bots{
			Count: count, Duration: 3 * time.Second,
			Config: func(index int) (config client.Config) {
				config, links[index] = server.NewLink(netsim.Profile{})
				if index == badToken {
					config.Token = "forged"
				}
				return config
			},
			Play: func(ctx context.Context, bot *evensteptest.Bot) error {
				time.Sleep(time.Second)
				switch bot.Index {
				case cut:
					links[cut].Cut()
				case kicked:
					game.Session(bot.UserID()).Kick(wire.ErrKicked)
				case givesUp:
					return errors.New("bored")
				case refused:
					_ = bot.Send(&Welcome{})
				case unanswered: // and still waiting when the Duration is over
					links[unanswered].Silence(netsim.Down)
					double(bot)
				}
				<-ctx.Done()
				return ctx.Err()
			},
		})
		want := map[string]int{
			"connect: evenstep.auth_failed":               1,
			"connection lost: evenstep.disconnected":      1,
			"session ended: evenstep.kicked":              1,
			"play: bored":                                 1,
			"notify 0x09000203: evenstep.unknown_message": 1,
			"call: evenstep.outcome_unknown":              1,
		}
		if !maps.Equal(report.Causes, want) || report.Errors != len(want) || report.Connected != count-1 {
			t.Errorf("report %+v", report)
		}
	})
}

func TestBotsThatFindNoServerShareOneCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := netsim.New(1)
		report := run(t, evensteptest.Bots{
			Count: 3, Duration: time.Hour,
			Config: func(int) client.Config {
				return client.Config{URL: "game.test:1", Dial: network.Link(netsim.Profile{}).Dial}
			},
			Play: func(context.Context, *evensteptest.Bot) error { return nil },
		})
		if report.Connected != 0 || report.Errors != 3 || len(report.Causes) != 1 || report.Elapsed != 10*time.Second {
			t.Errorf("report %+v", report)
		}
	})
}

func TestAMistakenPlanIsRefused(t *testing.T) {
	config := func(int) client.Config { return client.Config{} }
	play := func(context.Context, *evensteptest.Bot) error { return nil }
	for name, bots := range map[string]evensteptest.Bots{
		"no bots":       {Config: config, Play: play},
		"no behaviour":  {Count: 1, Config: config},
		"negative time": {Count: 1, Config: config, Play: play, Duration: -1},
		"all ramp":      {Count: 1, Config: config, Play: play, Duration: time.Second, Ramp: time.Second},
	} {
		if _, err := bots.Run(t.Context()); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
