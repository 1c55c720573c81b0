package main

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
)

func TestVerifyWorksOffAQueueOverTLSWithATokenFromTheEnvironment(t *testing.T) {
	t.Setenv("EVENSTEP_NATS_TOKEN", "sesame")
	web := httptest.NewTLSServer(nil) // for its certificate, which names the loopback address
	web.Close()
	dir, ca, addrs := t.TempDir(), filepath.Join(t.TempDir(), "ca.pem"), brokertest.FreeAddrs(t, 2)
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	nats, err := broker.Open(t.Context(), broker.Config{
		Dir: t.TempDir(), Listen: addrs[0], Token: "sesame", TLS: &tls.Config{Certificates: web.TLS.Certificates},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer nats.Close()
	recordFight(t, filepath.Join(dir, "first.replay"), nil, false)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var output strings.Builder
	status := make(chan int, 1)
	args := []string{"verify", dir, "--nats", "nats://" + addrs[0], "--nats-ca", ca, "--nats-prefix", "ours", "--metrics", addrs[1]}
	go func() { status <- execute(ctx, newRootCommand(), args, &output, &output) }()
	clustertest.Await(t, "the metrics count a verdict", func() bool {
		rsp, err := http.Get("http://" + addrs[1] + "/metrics")
		if err != nil {
			return len(status) > 0
		}
		defer rsp.Body.Close()
		page, _ := io.ReadAll(rsp.Body)
		return strings.Contains(string(page), `evenstep_verification_results_total{queue="replays",result="verified"} 1`)
	})
	if stop(); <-status != 0 || !strings.Contains(output.String(), `"id":"first"`) {
		t.Error(output.String())
	}
	if _, err := nats.JetStream().Stream(t.Context(), "ours_verification_replays"); err != nil {
		t.Error(err)
	}
}

func TestVerifyRefusesFlagsForNATSThatMakeNoSense(t *testing.T) {
	addr := brokertest.FreeAddrs(t, 1)[0]
	for args, want := range map[string]string{
		"--queue ranked":                  "--queue needs --nats",
		"--nats ADDR --once":              "--once looks at the store alone",
		"--nats nats://me:sesame@ADDR":    "--nats takes no secret",
		"--nats ADDR --nats-ca verify.go": "no certificate in PEM",
		"--nats ADDR --queue a.b":         "Name must be",
	} {
		status, _, stderr := runCommand(t, append([]string{"verify", t.TempDir()}, strings.Fields(strings.ReplaceAll(args, "ADDR", addr))...)...)
		if status != 1 || !strings.Contains(stderr, want) || strings.Contains(stderr, "sesame") {
			t.Errorf("%s: status %d, %s", args, status, stderr)
		}
	}
}
