package natlab

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/pion/stun/v4"
)

// An Outside is a TURN server that is not ours.
type Outside struct {
	// URL is for UDP. With "?transport=tcp" added it is for TCP.
	URL string
	// Secret is for turnrelay.Credentials.
	Secret string
}

const coturnConfig = `listening-ip=127.0.0.1
relay-ip=127.0.0.1
listening-port=%d
realm=evenstep
use-auth-secret
static-auth-secret=%s
no-cli
no-tls
no-dtls
no-tcp-relay
no-rfc5780
no-multicast-peers
allow-loopback-peers
denied-peer-ip=0.0.0.0-255.255.255.255
denied-peer-ip=::-ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff
allowed-peer-ip=127.0.0.1
relay-threads=1
userdb=turndb
pidfile=pid
log-file=stdout
`

// Coturn runs coturn on loopback until the test ends, relaying to loopback only.
// It skips the test if coturn is not installed.
func Coturn(t testing.TB) Outside {
	t.Helper()
	program, err := exec.LookPath("turnserver")
	if err != nil {
		t.Skip("turnserver is not installed; Debian's package is coturn")
	}
	// Its port can be taken between our finding it free and its binding it.
	for range 3 {
		var server Outside
		if server, err = tryCoturn(t, program); err == nil {
			return server
		}
	}
	t.Fatal(err)
	return Outside{}
}

func tryCoturn(t testing.TB, program string) (Outside, error) {
	addr, err := freePort()
	if err != nil {
		return Outside{}, err
	}
	dir, server := t.TempDir(), Outside{URL: "turn:" + addr.String(), Secret: rand.Text()}
	config := filepath.Join(dir, "turnserver.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, coturnConfig, addr.Port, server.Secret), 0o600); err != nil {
		return Outside{}, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return Outside{}, err
	}
	defer log.Close()
	cmd := exec.Command(program, "-c", config)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		return Outside{}, err
	}
	alive, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-alive.Done()
	})
	for deadline := time.Now().Add(30 * time.Second); alive.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
		if answers(addr) {
			return server, nil
		}
	}
	said, _ := os.ReadFile(log.Name())
	return Outside{}, fmt.Errorf("coturn did not start:\n%s", said)
}

// freePort returns a loopback port that is free for UDP and TCP.
func freePort() (*net.UDPAddr, error) {
	tcp, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp4", tcp.Addr().String())
	if err != nil {
		return nil, err
	}
	defer udp.Close()
	return udp.LocalAddr().(*net.UDPAddr), nil
}

func answers(addr *net.UDPAddr) bool {
	conn, err := net.DialUDP("udp4", nil, addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond))
	_, _ = conn.Write(stun.MustBuild(stun.TransactionID, stun.BindingRequest).Raw)
	reply := make([]byte, 512)
	n, _ := conn.Read(reply)
	return stun.IsMessage(reply[:n])
}
