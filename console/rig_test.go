package console_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/console/internal/sandbox"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/replay"
)

const anyPort = "127.0.0.1:0"

type object = map[string]any

// A rig is one server with the sandbox and a console.
type rig struct {
	*testing.T
	sandbox.Game
	srv         *evenstep.Server
	admin, addr string
	token       string
	log         *journal
	served      chan error // of a server outside a cluster
}

type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T) (*rig, evenstep.Config) {
	r := &rig{T: t, log: new(journal)}
	return r, evenstep.Config{
		Auth: sandbox.Auth, Logger: slog.New(slog.NewTextHandler(r.log, nil)), HeartbeatInterval: 100 * time.Millisecond, HeartbeatTimeout: time.Minute,
	}
}

func (r *rig) host(srv *evenstep.Server, config console.Config) {
	if config.Listener == nil {
		config.Addr = anyPort
	}
	r.srv, r.token, r.Game = srv, config.Token, sandbox.Host(srv, must(replay.OpenFolder(r.TempDir(), replay.FolderConfig{})))
	r.admin = "http://" + must(console.Open(srv, config)).Addr().String()
}

func alone(t *testing.T, config console.Config) *rig {
	r, server := newRig(t)
	r.serveAlone(evenstep.NewServer(server), config)
	return r
}

func (r *rig) serveAlone(srv *evenstep.Server, config console.Config) {
	r.host(srv, config)
	ln := must(net.Listen("tcp", anyPort))
	r.addr, r.served = ln.Addr().String(), make(chan error, 1)
	go func() { r.served <- r.srv.Serve(context.Background(), ln) }()
	r.Cleanup(r.stop)
	r.awaitStatus("/readyz", http.StatusOK)
}

func (r *rig) stop() {
	if err := r.srv.Shutdown(context.Background()); err != nil {
		r.Error(err)
	}
}

// send takes headers as names and values in turn.
func (r *rig) send(method, url, body string, headers ...string) (int, string, http.Header) {
	r.Helper()
	req := must(http.NewRequestWithContext(r.Context(), method, url, strings.NewReader(body)))
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	rsp, err := http.DefaultClient.Do(req)
	if err != nil {
		r.Fatal(err)
	}
	defer rsp.Body.Close()
	return rsp.StatusCode, string(must(io.ReadAll(rsp.Body))), rsp.Header
}

func (r *rig) want(status int, method, path, body string, headers ...string) string {
	r.Helper()
	got, text, _ := r.send(method, r.admin+path, body, headers...)
	if got != status {
		r.Fatalf("%s %s %.100s %q: %d %.300s, want %d", method, path, body, headers, got, text, status)
	}
	return text
}

func parse(text string) (o object) {
	err := json.Unmarshal([]byte(text), &o)
	return must(o, err)
}

func (r *rig) get(view string) object {
	r.Helper()
	return parse(r.want(http.StatusOK, http.MethodGet, "/api/"+view, ""))
}

func (r *rig) post(action string, order object) object {
	r.Helper()
	return parse(r.want(http.StatusOK, http.MethodPost, "/api/"+action, string(must(json.Marshal(order)))))
}

// column returns one field of each of a view's items, joined by commas.
func column(view object, field string) string {
	var values [][]byte
	for _, item := range view["items"].([]any) {
		values = append(values, fmt.Append(nil, item.(object)[field]))
	}
	return string(bytes.Join(values, []byte(",")))
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	clustertest.Await(r, what, done)
}

func (r *rig) awaitStatus(path string, status int) {
	r.Helper()
	r.await(fmt.Sprint(path, " answers ", status), func() bool {
		got, _, _ := r.send(http.MethodGet, r.admin+path, "")
		return got == status
	})
}

func (r *rig) awaitColumn(view, field, want string) {
	r.Helper()
	r.await(fmt.Sprintf("%s has the %s %q", view, field, want), func() bool { return column(r.get(view), field) == want })
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) dial(config client.Config, prepare ...func(*client.Client)) (*client.Client, error) {
	config.URL = r.addr
	c := client.New(config)
	r.Cleanup(c.Close)
	for _, fn := range prepare {
		fn(c)
	}
	ctx, cancel := context.WithTimeout(r.Context(), clustertest.Patience)
	defer cancel()
	return c, c.Connect(ctx)
}

func (r *rig) connect(user string, prepare ...func(*client.Client)) *client.Client {
	r.Helper()
	c, err := r.dial(client.Config{Token: user}, prepare...)
	if err != nil {
		r.Fatalf("logging in as %q: %v", user, err)
	}
	return c
}

func (r *rig) refusal(user string) error {
	_, err := r.dial(client.Config{Token: user})
	return err
}

func (r *rig) ending(c *client.Client) error {
	r.Helper()
	r.await("the client has stopped", func() bool { return c.Err() != nil })
	return c.Err()
}

// call returns the status of a player's call over HTTP.
func (r *rig) call(user string) int {
	status, _, _ := r.send(http.MethodPost, "http://"+r.addr+"/rpc/EchoReq", "{}", "Authorization", "Bearer "+user)
	return status
}
