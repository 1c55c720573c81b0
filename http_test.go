package evenstep_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// rpc returns a player's call. headers are names and values in turn.
func rpc(name, token, body string, headers ...string) *http.Request {
	req, _ := http.NewRequest(http.MethodPost, "http://game.test:7470/rpc/"+name, strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("Authorization", "Bearer "+token)
	for ; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	return req
}

// summary gives the status, then the response's text or the error's key.
func summary(rsp *http.Response, err error) (string, http.Header) {
	if err != nil {
		return err.Error(), nil
	}
	defer rsp.Body.Close()
	var body struct {
		Text  string
		Error struct{ Key string }
	}
	_ = json.NewDecoder(rsp.Body).Decode(&body) // a preflight has none
	return strings.TrimSpace(fmt.Sprint(rsp.StatusCode, " ", body.Text, strings.TrimPrefix(body.Error.Key, "evenstep."))), rsp.Header
}

func (r *rig) browser() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: r.link().Dial, DisableKeepAlives: true}}
}

func (r *rig) wantHTTP(req *http.Request, want string) http.Header {
	r.t.Helper()
	got, header := summary(r.browser().Do(req))
	wantEqual(r.t, req.URL.Path, got, want)
	return header
}

// startHTTP writes the call's summary to the events when it comes.
func (r *rig) startHTTP(req *http.Request) {
	browser := r.browser()
	go func() {
		got, _ := summary(browser.Do(req))
		r.events.add("%s", got)
	}()
	pass(100 * time.Millisecond)
}

// newPurseRig adds a coin for each DoReq, after as long as its text says.
func newPurseRig(t *testing.T, saveErr error) *rig {
	r := newRig(t, evenstep.Config{})
	stored := 0
	coins := evenstep.DefineData(r.srv,
		func(context.Context, *evenstep.Session) (*int, error) {
			r.events.add("load %d", stored)
			return new(stored), nil
		},
		func(ctx context.Context, _ *evenstep.Session, n *int) error {
			stored = *n
			r.events.add("save %d", *n)
			return errors.Join(saveErr, ctx.Err())
		})
	r.onDo(func(ctx context.Context, s *evenstep.Session, text string) (string, error) {
		*coins.Of(s)++
		if d, _ := time.ParseDuration(text); d > 0 {
			select {
			case <-time.After(d):
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		return fmt.Sprint(*coins.Of(s), " ", key(s.Send(&testpb.Note{Text: "coin"}))), nil
	})
	evenstep.AllowHTTP[testpb.DoReq](r.srv)
	return r
}

func TestAnHTTPCallTakesItsTurnInTheLiveSession(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newPurseRig(t, nil)
		ann := r.login("ann")
		go func() { _, _ = client.Call(t.Context(), ann, &testpb.DoReq{Text: "2s"}) }()
		r.events.want("load 0")
		r.startHTTP(rpc("DoReq", "ann", ""))
		r.events.want()
		pass(2 * time.Second)
		r.events.want("200 2 <nil>")
		ann.inbox.want("coin", "coin")
		ann.states.want()
	})
}

func TestAnHTTPCallWithoutASessionSavesBeforeItAnswersAndBeforeALoginLoads(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newPurseRig(t, nil)
		r.startHTTP(rpc("DoReq", "ann", `{"text": "2s"}`))
		wantEqual(t, "sessions that the game sees", len(r.srv.Sessions()), 0)
		ann := r.login("ann")
		r.events.want("load 0", "save 1", "load 1", "200 1 no_session")
		ann.Close()
		pass(time.Minute)
		r.wantNothingLeft()
	})
}

func TestAnHTTPCallOutlivesTheSessionThatItWaitedFor(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newPurseRig(t, nil)
		ann := r.login("ann")
		go func() { _, _ = client.Call(t.Context(), ann, &testpb.DoReq{Text: "1h"}) }()
		r.events.want("load 0")
		r.startHTTP(rpc("DoReq", "ann", ""))
		r.srv.Session("ann").Kick(nil)
		r.events.want("save 1", "load 1", "save 2", "200 2 no_session")
	})
}

func TestHTTPCallsBehindAStuckHandlerAreBoundedAndNeverRunLate(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newPurseRig(t, nil)
		ann := r.login("ann")
		r.startHTTP(rpc("DoReq", "ann", `{"text": "1m"}`))
		for range 16 {
			r.startHTTP(rpc("DoReq", "ann", ""))
		}
		r.events.want("load 0", "429 rate_limited")
		pass(time.Minute)
		r.events.want(append([]string{"504 outcome_unknown"}, strings.Split(strings.Repeat(",503 timeout", 15)[1:], ",")...)...)
		ann.inbox.want("coin")
	})
}

func TestAFailedSaveIsNoSuccessOverHTTP(t *testing.T) {
	simulate(t, func(t *testing.T) {
		newPurseRig(t, errors.New("disk full")).wantHTTP(rpc("DoReq", "ann", ""), "504 outcome_unknown")
	})
}

func TestShutdownLetsHTTPCallsFinishAndSave(t *testing.T) {
	for text, want := range map[string]string{"2s": "200 1 no_session", "1h": "504 outcome_unknown"} {
		simulate(t, func(t *testing.T) {
			r := newPurseRig(t, nil)
			web := httptest.NewRecorder()
			r.link()
			go r.srv.ServeHTTP(web, rpc("DoReq", "ann", `{"text": "`+text+`"}`))
			r.events.want("load 0")
			r.stop()
			must(t, r.served())
			r.events.want("save 1")
			got, _ := summary(web.Result(), nil)
			wantEqual(t, "the answer", got, want)
			r.wantMetric("save_failures_total", 0)

			web = httptest.NewRecorder()
			r.srv.ServeHTTP(web, rpc("DoReq", "ann", ""))
			wantEqual(t, "after the drain", web.Code, http.StatusServiceUnavailable)
		})
	}
}

func TestHTTPSharesTheSessionsRateAndNeverGetsItKicked(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 0.01, Burst: 2}}})
		evenstep.AllowHTTP[testpb.EchoReq](r.srv)
		ann := r.login("ann")
		_, err := client.Call(t.Context(), ann, &testpb.EchoReq{})
		must(t, err)
		r.wantHTTP(rpc("EchoReq", "ann", ""), "200")
		wantEqual(t, "Retry-After", r.wantHTTP(rpc("EchoReq", "ann", ""), "429 rate_limited").Get("Retry-After"), "100")
		for range 120 {
			r.wantHTTP(rpc("EchoReq", "ann", ""), "429 rate_limited")
		}
		_, err = client.Call(t.Context(), ann, &testpb.EchoReq{})
		wantError(t, err, wire.ErrRateLimited)
		ann.states.want()
	})
}

func TestHTTPErrorsHaveFittingStatuses(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{MessageBytes: 1024}, Origins: []string{"https://ours.test"}})
		r.srv.Use(func(next evenstep.Handler) evenstep.Handler {
			return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
				if s.UserID() == "poor" {
					return nil, errNoGold.With("need", 5)
				}
				return next(ctx, s, msg)
			}
		})
		r.onDo(func(context.Context, *evenstep.Session, string) (string, error) { panic("secret") })
		evenstep.AllowHTTP[testpb.DoReq](r.srv)
		evenstep.AllowHTTP[testpb.EchoReq](r.srv)

		r.wantHTTP(rpc("EchoReq", "ann", `{"text": "你好", "newer": 1}`), "200 你好")
		r.wantHTTP(rpc("EchoReq", "ann", `{"text": 5}`), "400 bad_body")
		r.wantHTTP(rpc("EchoReq", "", ""), "401 auth_failed")
		r.wantHTTP(rpc("BuyReq", "ann", ""), "404 unknown_message")
		r.wantHTTP(rpc("EchoReq", "ann", "", "Content-Type", "text/plain"), "415 protocol")
		r.wantHTTP(rpc("DoReq", "ann", ""), "500 internal")
		r.wantHTTP(rpc("EchoReq", "poor", ""), "409 test.no_gold")
		req := rpc("EchoReq", "ann", strings.Repeat(" ", 1025))
		req.ContentLength = -1
		r.wantHTTP(req, "413 too_large")
		req = rpc("EchoReq", "ann", "")
		req.Method = http.MethodGet
		r.wantHTTP(req, "405 protocol")

		const allow = "Access-Control-Allow-Origin"
		wantEqual(t, allow, r.wantHTTP(rpc("EchoReq", "ann", "", "Origin", "https://theirs.test"), "403 protocol").Get(allow), "")
		req = rpc("EchoReq", "", "", "Origin", "https://ours.test")
		req.Method = http.MethodOptions
		wantEqual(t, allow, r.wantHTTP(req, "204").Get(allow), "https://ours.test")

		web := httptest.NewRecorder()
		r.srv.ServeHTTP(web, rpc("EchoReq", "poor", ""))
		wantEqual(t, "the body", web.Body.String(), `{"error":{"code":151126017,"key":"test.no_gold","args":{"need":"5"}}}`+"\n")
		r.wantMetric(`http_calls_total{result="game",type="EchoReq"}`, 2)
	})
}

func TestASlowBodyIsGivenUpAndHoldsNoDrain(t *testing.T) {
	for want, drain := range map[string]bool{"408 timeout": false, "503 shutdown": true} {
		simulate(t, func(t *testing.T) {
			r := newRig(t, evenstep.Config{})
			evenstep.AllowHTTP[testpb.EchoReq](r.srv)
			conn, err := r.link().Dial(t.Context(), "tcp", "game.test:7470")
			must(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, "POST /rpc/EchoReq HTTP/1.1\r\nHost: game.test\r\nAuthorization: Bearer ann\r\n"+
				"Content-Type: application/json\r\nContent-Length: 100\r\n\r\n{")
			must(t, err)
			start, limit := time.Now(), 11*time.Second
			if pass(time.Second); drain {
				r.stop()
				limit = 2 * time.Second
			}
			got, _ := summary(http.ReadResponse(bufio.NewReader(conn), nil))
			wantEqual(t, "the answer", got, want)
			wantBetween(t, "its time", time.Since(start), limit-time.Second, limit)
		})
	}
}

func TestAServiceVerifiesRawBytesAndPushesToAUser(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Origins: []string{"*"}})
		verify := func(_ context.Context, call evenstep.ServiceCall) (evenstep.Caller, error) {
			if call.Request.Header.Get("Signed") != string(call.Body) {
				return evenstep.Caller{}, wire.ErrAuthFailed
			}
			if user, isForm := strings.CutPrefix(string(call.Body), "user="); isForm {
				return evenstep.Caller{Name: "forms", JSON: fmt.Appendf(nil, `{"text": %q}`, user)}, nil
			}
			return evenstep.Caller{Name: "office"}, nil
		}
		evenstep.HandleService(r.srv, evenstep.ServiceConfig{Verify: verify, Rate: wire.Rate{PerSecond: 0.1, Burst: 2}},
			func(ctx context.Context, caller evenstep.Caller, req *testpb.DoReq) (*testpb.DoRsp, error) {
				return &testpb.DoRsp{Text: key(r.srv.SendTo(ctx, req.Text, &testpb.Note{Text: caller.Name}))}, nil
			})
		signed := func(body string, headers ...string) *http.Request {
			return rpc("DoReq", "", body, append(headers, "Signed", body)...)
		}
		ann := r.login("ann")
		for range 3 {
			r.wantHTTP(rpc("DoReq", "ann", "not even JSON"), "401 auth_failed")
		}
		r.wantHTTP(signed(`{"text": "ann"}`, "Origin", "https://theirs.test"), "403 protocol")
		r.wantHTTP(signed(`{ "text":  "ann" }`), "200 <nil>")
		r.wantHTTP(signed(`{"text": "bob"}`), "200 no_session")
		r.wantHTTP(signed(`{"text": "ann"}`), "429 rate_limited")
		r.wantHTTP(signed("user=ann"), "200 <nil>")
		ann.inbox.want("office", "forms")
		_, err := client.Call(t.Context(), ann, &testpb.DoReq{Text: "ann"})
		wantError(t, err, wire.ErrUnknownMessage)
	})
}

func TestAFailedAuthenticationCostsTheConnection(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		evenstep.AllowHTTP[testpb.EchoReq](r.srv)
		nobody := func(context.Context, evenstep.ServiceCall) (evenstep.Caller, error) {
			return evenstep.Caller{}, wire.ErrAuthFailed
		}
		evenstep.HandleService(r.srv, evenstep.ServiceConfig{Verify: nobody},
			func(context.Context, evenstep.Caller, *testpb.DoReq) (*testpb.DoRsp, error) { return nil, nil })
		browser := &http.Client{Transport: &http.Transport{DialContext: r.link().Dial}}
		defer browser.CloseIdleConnections()
		for req, closes := range map[*http.Request]bool{rpc("EchoReq", "ann", ""): false, rpc("EchoReq", "", ""): true, rpc("DoReq", "", "{}"): true} {
			rsp, err := browser.Do(req)
			must(t, err)
			must(t, rsp.Body.Close())
			wantEqual(t, rsp.Status+" closes the connection", rsp.Close, closes)
		}
	})
}

func TestWhatHTTPCannotServeIsRefusedAtRegistration(t *testing.T) {
	ask := func(context.Context, evenstep.Caller, *testpb.AskReq) (*testpb.AskRsp, error) { return nil, nil }
	anyone := func(context.Context, evenstep.ServiceCall) (evenstep.Caller, error) { return evenstep.Caller{}, nil }
	for want, register := range map[string]func(*evenstep.Server){
		"needs Handle":               evenstep.AllowHTTP[testpb.DoReq],
		"needs ServiceConfig.Verify": func(srv *evenstep.Server) { evenstep.HandleService(srv, evenstep.ServiceConfig{}, ask) },
		"is sealed":                  func(srv *evenstep.Server) { evenstep.HandleService(srv, evenstep.ServiceConfig{Verify: anyone}, ask) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got the panic %q, want %q", got, want)
				}
			}()
			register(evenstep.NewServer(evenstep.Config{}))
		}()
	}
}
