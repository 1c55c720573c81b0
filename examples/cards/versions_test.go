package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/cards/pb"
)

// wantOneGame checks that two players tell of the same five tricks.
func wantOneGame(t *testing.T, one, other string) {
	t.Helper()
	for taken := range 6 {
		if strings.HasSuffix(one, fmt.Sprintf("took %d tricks to %d\n", taken, 5-taken)) && strings.HasSuffix(other, fmt.Sprintf("took %d tricks to %d\n", 5-taken, taken)) {
			return
		}
	}
	t.Errorf("one player says %q, the other %q", one, other)
}

// The old release is a process of its own, since protobuf allows a program only
// one version of a package.
func TestReleasesPlayWithEachOther(t *testing.T) {
	v1 := filepath.Join(t.TempDir(), "v1.exe")
	if said, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", v1, "./v1").CombinedOutput(); err != nil {
		t.Fatalf("building the old release: %v\n%s", err, said)
	}
	// oldClient ends ctx if it fails, so that its opponent does not wait for ever.
	oldClient := func(t *testing.T, addr string) (ctx context.Context, said <-chan string) {
		ctx, cancel := context.WithCancelCause(t.Context())
		result := make(chan string, 1)
		go func() {
			out, err := exec.CommandContext(ctx, v1, "-play", addr).CombinedOutput()
			if result <- string(out); err != nil {
				cancel(err)
			}
		}()
		return ctx, result
	}

	t.Run("an old client on a new server", func(t *testing.T) {
		h := open(t, newDB(t), 1)
		ctx, old := oldClient(t, h.addr)
		c, over := h.login(client.Config{}), make(chan struct{})
		var tricks atomic.Int32
		client.On(c, func(*pb.TableTrick, *client.Seat) { tricks.Add(1) })
		client.On(c, func(v *pb.TableView, _ *client.Seat) {
			if v.Phase == pb.Phase_PHASE_OVER && v.Opponent != nil {
				close(over)
			}
		})
		var said strings.Builder
		must(t, play(ctx, c, &said))
		wantOneGame(t, said.String(), <-old)
		if <-over; tricks.Load() != 5 {
			t.Errorf("the new client was shown %d tricks", tricks.Load())
		}
		metrics := httptest.NewRecorder()
		h.srv.Admin().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		wantText(t, metrics.Body.String(), `client_versions_total{result="degraded",version="1"} 1`, `messages_withheld_total{reason="too_new",type="TableTrick"} 5`)
	})

	t.Run("a new client on an old server", func(t *testing.T) {
		server := exec.CommandContext(t.Context(), v1, "-listen", "127.0.0.1:0")
		stdout, err := server.StdoutPipe()
		must(t, err)
		must(t, server.Start())
		t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
		line, err := bufio.NewReader(stdout).ReadString('\n')
		must(t, err)
		addr := strings.TrimSpace(strings.TrimPrefix(line, "listening on"))

		ctx, old := oldClient(t, addr)
		var said strings.Builder
		must(t, visit(ctx, addr, &said))
		wantText(t, said.String(), "no shop on a server of version 1")
		wantOneGame(t, said.String(), <-old)
	})

	t.Run("a client that is too old", func(t *testing.T) {
		h := open(t, newDB(t), 2)
		_, old := oldClient(t, h.addr)
		wantText(t, <-old, "too old; get the new one at https://example.com/cards")
		wantWallet(t, h.login(client.Config{}), "100 map[]")
	})
}
