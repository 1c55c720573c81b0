package console_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/console"
)

const token = "correct-horse-battery"

// public is a loopback listener that claims another address.
type public struct{ net.Listener }

func (public) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 7471} }

func TestOpenRefusesWhatWouldExposeOrLoseSomething(t *testing.T) {
	t.Parallel()
	newer, damaged := filepath.Join(t.TempDir(), "newer"), filepath.Join(t.TempDir(), "damaged")
	const future = `{"version":2,"bans":[]}`
	must(0, os.WriteFile(newer, []byte(future), 0o600))
	must(0, os.WriteFile(damaged, []byte(`{"version":1,"ba`), 0o600))
	for want, config := range map[string]console.Config{
		"needs a token":  {Listener: public{must(net.Listen("tcp", anyPort))}},
		"not a loopback": {Addr: ":0"},
		"at least 16":    {Addr: anyPort, Token: "short"},
		"no spaces":      {Addr: anyPort, Token: token + "\n"},
		"version 2":      {Addr: anyPort, File: newer},
		"damaged":        {Addr: anyPort, File: damaged},
	} {
		if _, err := console.Open(evenstep.NewServer(evenstep.Config{}), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	equal(t, "the newer file", string(must(os.ReadFile(newer))), future)
}

func TestTokenGuardsAllButProbesAndThePage(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{Token: token})
	for _, path := range []string{"/api/sessions", "/metrics", "/debug/pprof/heap"} {
		r.want(http.StatusOK, http.MethodGet, path, "", "Host", "console.example")
		for _, wrong := range []string{"", "Bearer", "Bearer " + token[1:], "Bearer " + token + "x", "Basic " + token} {
			r.want(http.StatusUnauthorized, http.MethodGet, path+"?token="+token, "", "Authorization", wrong)
		}
	}
	r.want(http.StatusUnauthorized, http.MethodPost, "/api/drain", `{"node":0}`, "Authorization", "")
	for _, path := range []string{"/", "/main.js", "/main.css", "/healthz", "/readyz"} {
		r.want(http.StatusOK, http.MethodGet, path, "", "Authorization", "")
	}
	r.post("ban", object{"user": "ann"})
	if log := r.log.String(); strings.Contains(log, token[1:]) || !strings.Contains(log, "reason=token") {
		t.Errorf("the log must tell of refusals, and not hold the token:\n%s", log)
	}
	if !strings.Contains(r.want(http.StatusOK, http.MethodGet, "/metrics", ""), `evenstep_console_refused_total{reason="token"} 16`) {
		t.Error("the refusals were not counted")
	}
}

func TestWithoutATokenOtherSitesAreKeptOut(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	const order = `{"user":"ann"}`
	for _, header := range [][]string{
		{"Host", "rebound.example:7471"}, {"Host", "127.0.0.1.example"}, {"Host", "localhost.example"},
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"X-Forwarded-For", "192.0.2.1"}, {"Forwarded", "for=192.0.2.1"},
	} {
		r.want(http.StatusForbidden, http.MethodPost, "/api/ban", order, header...)
		r.want(http.StatusForbidden, http.MethodGet, "/api/sessions", "", header...)
	}
	r.want(http.StatusUnsupportedMediaType, http.MethodPost, "/api/ban", order, "Content-Type", "text/plain")
	r.want(http.StatusMethodNotAllowed, http.MethodGet, "/api/ban", order)
	equal(t, "bans", column(r.get("bans"), "user"), "")
	for _, header := range [][]string{{"Host", "localhost:9"}, {"Host", "[::1]:9"}, {"Origin", r.admin}, {"Sec-Fetch-Site", "same-origin"}} {
		r.want(http.StatusOK, http.MethodPost, "/api/ban", order, header...)
	}
	_, _, header := r.send(http.MethodGet, r.admin+"/", "")
	if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestBadRequestsSayWhatIsWrongAndChangeNothing(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	long := strings.Repeat("x", 600)
	for _, c := range []struct {
		status           int
		path, body, want string
	}{
		{400, "ban", `{"user":"ann","secs":5}`, "secs"},
		{400, "ban", `{"user":"ann","seconds":-1}`, "seconds"},
		{400, "ban", `{"user":"ann","seconds":9000000000000}`, "seconds"},
		{400, "ban", `{"user":"ann"} {}`, "not JSON"},
		{400, "ban", "{\"user\":\"\xff\"}", "UTF-8"},
		{400, "ban", `{}`, "user"},
		{400, "ban", `{"user":"ann","reason":"` + long + `"}`, "reason"},
		{413, "ban", strings.Repeat(" ", 1<<20+1), "1 MiB"},
		{404, "unban", `{"user":"ann"}`, "not banned"},
		{404, "kick", `{"user":"ann"}`, "no session"},
		{400, "drain", `{}`, "node"},
		{404, "drain", `{"node":7}`, "no live node"},
		{400, "maintenance", `{}`, "on must"},
		{400, "maintenance", `{"on":true,"allow":[""]}`, "allow"},
		{501, "announce", `{"text":"hello"}`, "Config.Announce"},
		{400, "sessions?limit=201", "", "limit"},
		{400, "sessions?search=" + long, "", "search"},
		{400, "links?by=mood", "", "by must"},
		{400, "sessions?serach=ann", "", "serach"},
		{400, "sessions?search=%zz", "", "query"},
		{400, "ban?seconds=60", `{"user":"ann"}`, "seconds"},
		{400, "battles?only=worlds", "", "only must"},
		{404, "players", "", "no such path"},
		{405, "ban", "", "POST"},
		{405, "bans", `{"user":"ann"}`, "GET"},
		{400, "charts?node=x", "", "node"},
		{404, "world?room=nowhere", "", "no open world"},
		{400, "replay?kind=sum", "", "match"},
		{404, "replay?kind=sum&match=../../x", "", "no replay"},
	} {
		method := http.MethodPost
		if c.body == "" {
			method = http.MethodGet
		}
		if got := parse(r.want(c.status, method, "/api/"+c.path, c.body))["error"].(string); !strings.Contains(got, c.want) {
			t.Errorf("%.40s: got %q, want %q in it", c.path, got, c.want)
		}
	}
	equal(t, "bans", column(r.get("bans"), "user"), "")
	r.connect("ann")
}

func TestConnectionsBeyondTheLimitAreClosed(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	var conns []net.Conn
	for range 257 {
		conns = append(conns, must(net.Dial("tcp", strings.TrimPrefix(r.admin, "http://"))))
	}
	r.await("one is refused", func() bool { return strings.Contains(r.log.String(), "reason=connections") })
	for _, conn := range conns {
		must(0, conn.Close())
	}
	r.await("there is room again", func() bool {
		rsp, err := http.Get(r.admin + "/healthz")
		return err == nil && rsp.Body.Close() == nil
	})
}

func TestProfilesAreServed(t *testing.T) {
	t.Parallel()
	r := alone(t, console.Config{})
	for path, start := range map[string]string{"": "profile", "goroutine?debug=1": "goroutine profile", "heap": "\x1f\x8b", "profile?seconds=0.05": "\x1f\x8b"} {
		if got := r.want(http.StatusOK, http.MethodGet, "/debug/pprof/"+path, ""); !strings.HasPrefix(got, start) {
			t.Errorf("%s starts with %.20q", path, got)
		}
	}
	r.want(http.StatusBadRequest, http.MethodGet, "/debug/pprof/trace?seconds=NaN", "")
	r.want(http.StatusBadRequest, http.MethodGet, "/debug/pprof/allocs?seconds=5", "")
	r.want(http.StatusNotFound, http.MethodGet, "/debug/pprof/mood", "")
}
