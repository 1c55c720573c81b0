package main

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

const testSchema = "../../internal/testpb"

// serveTestGame serves the messages of testSchema on a real port.
func serveTestGame(t *testing.T, config evenstep.Config) (addr string) {
	addr, _ = serveTestTables(t, config)
	return addr
}

type table struct{}

func serveTestTables(t *testing.T, config evenstep.Config) (addr string, _ evenstep.RoomKind[table]) {
	config.Logger = slog.New(slog.DiscardHandler)
	config.Auth = evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
		if login.Token == "stolen" {
			return evenstep.Identity{}, wire.ErrAuthFailed
		}
		return evenstep.Identity{UserID: rand.Text()}, nil
	})
	srv := evenstep.NewServer(config)
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *testpb.EchoReq) (*testpb.EchoRsp, error) {
		return &testpb.EchoRsp{Text: req.Text}, nil
	})
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *testpb.TellReq) (*testpb.TellRsp, error) {
		return &testpb.TellRsp{Text: req.Text}, nil
	})
	evenstep.Handle(srv, func(context.Context, *evenstep.Session, *testpb.BuyReq) (*testpb.BuyRsp, error) {
		return nil, wire.NewError(9, wire.Logic, 1, "test.no_gold").With("need", 5)
	})
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *testpb.Postcard) error { return s.Send(msg) })
	tables := evenstep.DefineRoom(srv, "table", evenstep.RoomConfig[table]{Join: func(_ *table, m *evenstep.Member) error {
		var note testpb.Note
		if err := m.Args(&note); err != nil {
			return err
		}
		return m.Publish(&testpb.TableView{Hand: []string{"ace", "king"}, Banner: note.Text})
	}})
	evenstep.OnCall(tables, func(_ *table, m *evenstep.Member, req *testpb.DoReq) (*testpb.DoRsp, error) {
		if err := m.Room().Broadcast(&testpb.Note{Number: 1 << 60, Text: req.Text}); err != nil {
			return nil, err
		}
		return &testpb.DoRsp{Text: "done"}, m.Publish(&testpb.TableView{Hand: []string{"ace", "king"}, Round: 2})
	})

	ln, packets, err := ingress.Listen(t.Context(), "127.0.0.1:0")
	if err == nil {
		err = srv.ServeLane(packets)
	}
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- srv.Serve(t.Context(), ln) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return ln.Addr().String(), tables
}

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Errorf("%.200s is missing, or out of order, in:\n%.6000s", want, text)
			return
		}
	}
}

func TestCallPrintsTheReplyAndPushes(t *testing.T) {
	t.Setenv("EVENSTEP_TOKEN", "")
	key, err := ecdh.X25519().GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	addr := serveTestGame(t, evenstep.Config{SealKeys: []*ecdh.PrivateKey{key}})
	pin := base64.StdEncoding.EncodeToString(key.PublicKey().Bytes())
	for _, c := range []struct {
		args, stdout []string
		stderr       string
	}{
		{args: []string{"EchoReq", `{"text": "<你好>"}`}, stdout: []string{`{"event":"reply","type":"EchoRsp","body":{"text":"<你好>"}}`}},
		{args: []string{"coretest.EchoReq", "--addr", "ws://" + addr}, stdout: []string{`"EchoRsp","body":{}`}},
		{args: []string{"TellReq", `{"text": "psst"}`, "--server-key", pin}, stdout: []string{`"body":{"text":"psst"}`}},
		{args: []string{"DoReq", `{"text": "hi"}`, "--join", "table", "--join-args", `Note {"text": "welcome"}`}, stdout: []string{
			`{"event":"joined","seat":1,`,
			`{"event":"view","type":"TableView","seat":1,"body":{"hand":["ace","king"],"banner":"welcome"}}`,
			`{"event":"push","type":"Note","seat":1,"body":{"number":"1152921504606846976","text":"hi"}}`,
			`"body":{"hand":["ace","king"],"round":2}}`,
			`{"event":"reply","type":"DoRsp"`,
		}},
		{args: []string{"BuyReq"}, stdout: []string{`"error":{"code":151126017,"key":"test.no_gold","args":{"need":"5"}}`}, stderr: "BuyReq failed: test.no_gold"},
		{args: []string{"EchoReq", `{"txt": 1}`}, stderr: `unknown field "txt"`},
		{args: []string{"Echo"}, stderr: `no message "Echo" with an id; it has EchoReq, DoReq`},
		{args: []string{"EchoRsp"}, stderr: "not a request or a notify"},
		{args: []string{"AskReq"}, stderr: "give --server-key"},
		{args: []string{"EchoReq", "--token", "stolen"}, stderr: "auth_failed"},
		{args: []string{"DoReq", "--room", "nowhere"}, stderr: "joining: evenstep.no_room"},
	} {
		status, stdout, stderr := runCommand(t, append([]string{"call", "--schema", testSchema, "--addr", addr, "--wait", "0"}, c.args...)...)
		if (status == 0) != (c.stderr == "") || !strings.Contains(stderr, c.stderr) {
			t.Errorf("%q: status %d, stderr %q", c.args, status, stderr)
		}
		wantInOrder(t, stdout, c.stdout...)
	}
}

func TestCallTrustsACertificateAndTakesAnInvite(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	donor.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	addr, tables := serveTestTables(t, evenstep.Config{TLS: &tls.Config{Certificates: donor.TLS.Certificates}})
	room, err := tables.Create(t.Context(), evenstep.RoomOptions{Private: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args           []string
		stdout, stderr string
	}{
		{args: []string{"DoReq", "--ca", ca, "--invite", room.InviteCode}, stdout: room.ID},
		{args: []string{"EchoReq", "--ca", ca, "--addr", "wss://" + addr}, stdout: "EchoRsp"},
		{args: []string{"DoReq", "--ca", ca, "--invite", "00000000"}, stderr: "no_room"},
		{args: []string{"EchoReq", "--timeout", "1h"}, stderr: "certificate"},
		{args: []string{"EchoReq", "--ca", "call.go"}, stderr: "no PEM certificate"},
	} {
		status, stdout, stderr := runCommand(t, append([]string{"call", "--schema", testSchema, "--addr", "tls://" + addr, "--wait", "0"}, c.args...)...)
		if (status == 0) != (c.stderr == "") || !strings.Contains(stderr, c.stderr) || !strings.Contains(stdout, c.stdout) {
			t.Errorf("%q: status %d, stdout %q, stderr %q", c.args, status, stdout, stderr)
		}
	}
}

func TestCallStatesTheSchemasVersionOrAnyOther(t *testing.T) {
	addr := serveTestGame(t, evenstep.Config{Versions: evenstep.Versions{Current: 2, Oldest: 2}})
	for flag, want := range map[string]string{"--wait=0": "unknown_message", "--schema-version=1": "update_required", "--schema-version=0": "update_required"} {
		_, _, stderr := runCommand(t, "call", "--schema", "../../examples/cards/pb", "--addr", addr, flag, "ShopBuyReq")
		wantInOrder(t, stderr, want)
	}
}

// A hangUp ends the command's wait at the first line of output.
type hangUp struct {
	strings.Builder
	cancel func()
}

func (w *hangUp) Write(b []byte) (int, error) {
	w.cancel()
	return w.Builder.Write(b)
}

func TestCallSendsANotifyAndWaitsForWhatFollows(t *testing.T) {
	addr := serveTestGame(t, evenstep.Config{})
	for name, want := range map[string]string{
		"Postcard": `{"event":"push","type":"Postcard","body":{"text":"from stdin"}}`,
		"Note":     `"key":"evenstep.unknown_message"`,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		root, out := newRootCommand(), &hangUp{cancel: cancel}
		root.SetIn(strings.NewReader("\uFEFF" + `{"text": "from stdin"}`))
		status := execute(ctx, root, []string{"call", "--schema", testSchema, "--addr", addr, "--wait", "1m", name, "-"}, out, out)
		if wantInOrder(t, out.String(), want); (status == 0) != (name == "Postcard") {
			t.Errorf("%s: status %d", name, status)
		}
	}
}
