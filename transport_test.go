package evenstep_test

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

var schemes = []string{"tcp", "tls", "ws", "wss"}

// newTLS returns a server's config, and that of a client which trusts it.
func newTLS(t *testing.T) (server, trusting *tls.Config) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"game.test"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}},
		&tls.Config{RootCAs: roots, ServerName: "game.test"}
}

// loopback serves on a real socket and returns its address.
func (r *rig) loopback() string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.t, err)
	r.run(func(ctx context.Context) error { return r.srv.Serve(ctx, ln) })
	return ln.Addr().String()
}

var page = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "page, TLS ", r.TLS != nil) })

func wantPage(t *testing.T, transport *http.Transport, url, want string) {
	t.Helper()
	defer transport.CloseIdleConnections()
	rsp, err := (&http.Client{Transport: transport}).Get(url)
	must(t, err)
	defer rsp.Body.Close()
	body, err := io.ReadAll(rsp.Body)
	must(t, err)
	if !strings.HasPrefix(string(body), want) {
		t.Errorf("%s is %q, want %q", url, body, want)
	}
}

func TestOneRealPortServesEveryTransportAndThePage(t *testing.T) {
	serverTLS, clientTLS := newTLS(t)
	r := newRig(t, evenstep.Config{TLS: serverTLS, AllowPlaintext: true, HTTP: page})
	addr := r.loopback()
	for _, scheme := range schemes {
		p := newPlayer(t, client.Config{URL: scheme + "://" + addr, Token: scheme, TLS: clientTLS})
		must(t, p.tryConnect(time.Minute))
		p.echo("small")
		p.echo(strings.Repeat("large", 50_000))
	}
	r.wantMetric(`connections{transport="tcp"}`, 1)
	r.wantMetric(`connections{transport="tls"}`, 1)
	r.wantMetric(`connections{transport="websocket"}`, 2)
	wantPage(t, &http.Transport{}, "http://"+addr, "page, TLS false")
	wantPage(t, &http.Transport{TLSClientConfig: clientTLS}, "https://"+addr, "page, TLS true")
}

func TestPingIsAnsweredAfterARealHalfClose(t *testing.T) {
	conn, err := net.Dial("tcp", newRig(t, evenstep.Config{}).loopback())
	must(t, err)
	p := newPeer(t, conn)
	p.write(ping("bye"))
	must(t, conn.(*net.TCPConn).CloseWrite())
	p.wantPong("bye")
}

func TestSessionResumesFromEachRealTransportOntoTheNext(t *testing.T) {
	serverTLS, clientTLS := newTLS(t)
	r := newRig(t, evenstep.Config{TLS: serverTLS, AllowPlaintext: true})
	addr := r.loopback()

	// Each URL has a host name of its own, and only one of them is reachable.
	var mu sync.Mutex
	var reachable string
	var current net.Conn
	moveTo := func(scheme string) {
		mu.Lock()
		defer mu.Unlock()
		if reachable = scheme + ":1"; current != nil {
			_ = current.Close()
		}
	}
	var ann *player
	ann = newPlayer(t, client.Config{
		URL: "tcp://tcp:1", Fallbacks: []string{"tls://tls:1", "ws://ws:1", "wss://wss:1"}, Token: "ann", TLS: clientTLS,
		Dial: func(_ context.Context, _, host string) (_ net.Conn, err error) {
			mu.Lock()
			defer mu.Unlock()
			if host != reachable {
				ann.Wake() // no pause on the real clock
				return nil, errors.New("blocked")
			}
			current, err = net.Dial("tcp", addr)
			return current, err
		},
	})
	pushes := make(chan string, 16)
	client.On(ann.Client, func(note *testpb.Note, _ *client.Seat) { pushes <- note.Text })
	moveTo("tcp")
	must(t, ann.tryConnect(time.Minute))
	for _, scheme := range schemes[1:] {
		moveTo(scheme)
		r.push("ann", scheme)
		ann.echo(scheme)
		wantEqual(t, "push", <-pushes, scheme)
	}
	r.wantMetric("logins_total", 1)
	r.wantMetric(`resumes_total{result="resumed"}`, 3)
}

func TestBlockedWriteDoesNotDelayTheResume(t *testing.T) {
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				serverTLS, clientTLS := newTLS(t)
				r := newRig(t, evenstep.Config{TLS: serverTLS, AllowPlaintext: true})
				ann := r.player(client.Config{URL: scheme + "://game.test:1", Token: "ann", TLS: clientTLS}).connect()
				ann.link.Abandon()
				must(t, ann.Send(&testpb.Note{Padding: make([]byte, 200<<10)}))
				ann.Wake()
				pass(3 * time.Second)
				ann.states.want("resuming timeout", "connected")
			})
		})
	}
}

// A loggingWriter hides Hijack, as most middleware does.
type loggingWriter struct{ http.ResponseWriter }

func (w loggingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestMountedServerOutlivesTheTimeoutsOfItsHTTPServer(t *testing.T) {
	for _, scheme := range []string{"ws", "wss"} {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				serverTLS, clientTLS := newTLS(t)
				r := newRig(t, evenstep.Config{})
				mux := http.NewServeMux()
				mux.HandleFunc("/play", func(w http.ResponseWriter, req *http.Request) { r.srv.ServeHTTP(loggingWriter{w}, req) })
				own := &http.Server{Handler: mux, ReadTimeout: time.Second, WriteTimeout: time.Second, IdleTimeout: time.Second}
				ln := r.net.Listen()
				if scheme == "wss" {
					ln = tls.NewListener(ln, serverTLS)
				}
				r.run(func(ctx context.Context) error {
					context.AfterFunc(ctx, func() { _ = own.Close() })
					_ = own.Serve(ln)
					return r.srv.Shutdown(context.Background())
				})

				ann := r.player(client.Config{URL: scheme + "://game.test/play", Token: "ann", TLS: clientTLS}).connect()
				pass(time.Minute)
				ann.echo("still here")
				ann.states.want()
				r.stop()
				ann.states.want("resuming shutdown")
			})
		})
	}
}

func TestPlaintextIsRefusedOnceTLSIsSet(t *testing.T) {
	simulate(t, func(t *testing.T) {
		serverTLS, clientTLS := newTLS(t)
		r := newRig(t, evenstep.Config{TLS: serverTLS, HTTP: page})
		for _, scheme := range []string{"tcp", "ws"} {
			wantError(t, r.player(client.Config{URL: scheme + "://game.test:1", Token: "ann"}).tryConnect(time.Minute), wire.ErrTLSRequired)
		}
		wantPage(t, &http.Transport{DialContext: r.link().Dial}, "http://game.test", wire.ErrTLSRequired.Key)
		r.player(client.Config{URL: "tls://game.test:1", Token: "ann", TLS: clientTLS}).connect().echo("hi")
	})
}

// The configs that autocert and net/http make offer HTTP/2, and browsers take it.
func TestPageIsServedWhenTheTLSConfigOffersHTTP2(t *testing.T) {
	simulate(t, func(t *testing.T) {
		serverTLS, clientTLS := newTLS(t)
		serverTLS.NextProtos = []string{"h2", "http/1.1"}
		r := newRig(t, evenstep.Config{TLS: serverTLS, HTTP: page})
		browser := &http.Transport{DialContext: r.link().Dial, TLSClientConfig: clientTLS, ForceAttemptHTTP2: true}
		wantPage(t, browser, "https://game.test", "page, TLS true")
		wantEqual(t, "the caller's config", serverTLS.NextProtos[0], "h2")
	})
}

// upgrade does a WebSocket handshake by hand and returns the status.
func (p *peer) upgrade(headers ...string) int {
	p.t.Helper()
	request := append([]string{
		"GET / HTTP/1.1", "Host: game.test", "Connection: Upgrade", "Upgrade: websocket",
		"Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
	}, headers...)
	p.write([]byte(strings.Join(request, "\r\n") + "\r\n\r\n"))
	rsp, err := http.ReadResponse(bufio.NewReader(p.conn), nil)
	must(p.t, err)
	_ = rsp.Body.Close()
	return rsp.StatusCode
}

// The first byte of a whole WebSocket message.
const wsText, wsBinary = 0x81, 0x82

// wsMessage frames under 126 bytes, with a mask that changes nothing.
func wsMessage(first byte, payload []byte) []byte {
	return append([]byte{first, 0x80 | byte(len(payload)), 0, 0, 0, 0}, payload...)
}

func TestOnlyListedOriginsMayConnect(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Origins: []string{"https://portal.test", "https://*.games.test"}})
		for origin, want := range map[string]int{
			"https://game.test": 101, "https://portal.test": 101, "https://eu.games.test": 101,
			"https://other.test": 403, "http://portal.test": 403, "https://mygames.test": 403,
			"https://portal.test.other.test": 403, "https://game.test:8443": 403, "null": 403,
		} {
			wantEqual(t, origin, r.peer().upgrade("Origin: "+origin), want)
		}
		r.wantLog("list it in Config.Origins")
	})
}

func TestBadWebSocketFrameCostsOnlyItsConnection(t *testing.T) {
	for name, bad := range map[string][]byte{
		"a negative length":  {wsBinary, 0xFF, 0x80, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0},
		"a length of -1":     {wsBinary, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0},
		"a length of 4 GiB":  {wsBinary, 0xFF, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0},
		"a message of text":  wsMessage(wsText, []byte("hello")),
		"an unmasked header": {wsBinary, 0},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				ann := r.player(client.Config{URL: "ws://game.test", Token: "ann"}).connect()
				p := r.peer()
				wantEqual(t, "status", p.upgrade(), 101)
				p.write(bad)
				settle()
				r.wantMetric("connections", 1)
				ann.echo("unharmed")
				ann.states.want()
			})
		})
	}
}
