package turnrelay_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"

	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/turnrelay"
)

// A rig is a relay on a virtual network, which no packet leaves.
type rig struct {
	*testing.T
	lab     *natlab.Lab
	relay   *turnrelay.Relay
	metrics *metrics.Set
	home    natlab.Host
}

func withRelay(t *testing.T, config turnrelay.Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		lab := natlab.New(t, natlab.Config{Delay: time.Millisecond})
		config.Metrics = metrics.New()
		test(&rig{t, lab, lab.Relay(config), config.Metrics, lab.Behind(natlab.Symmetric)})
	})
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) socket(on interface {
	ListenPacket(network, address string) (net.PacketConn, error)
}, ip netip.Addr,
) net.PacketConn {
	conn, err := on.ListenPacket("udp4", netip.AddrPortFrom(ip, 0).String())
	r.check(err)
	r.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) clientAs(username, password string) *turn.Client {
	client, err := turn.NewClient(&turn.ClientConfig{
		TURNServerAddr: r.relay.Addr().String(), Username: username, Password: password,
		Conn: r.socket(r.home.Net, r.home.PrivateIP), Net: r.home.Net,
		LoggerFactory: &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled},
	})
	r.check(err)
	r.check(client.Listen())
	r.Cleanup(client.Close)
	return client
}

// client has credentials for a minute.
func (r *rig) client(match string, place int) *turn.Client {
	return r.clientAs(turnrelay.Credentials(r.relay.Secret(), match, place, time.Now().Add(time.Minute)))
}

func (r *rig) allocate(client *turn.Client) *station {
	r.Helper()
	conn, err := client.Allocate()
	r.check(err)
	r.Cleanup(func() { conn.Close() })
	return listen(conn)
}

// refused checks that an allocation fails, and that it is the first to for reason.
func (r *rig) refused(client *turn.Client, reason string) {
	r.Helper()
	if conn, err := client.Allocate(); err == nil {
		conn.Close()
		r.Fatalf("an allocation was made, despite %s", reason)
	}
	r.expect(refusals(reason), 1)
}

func refusals(reason string) string { return `turn_refused_total{reason="` + reason + `"}` }

func (r *rig) value(series string) int {
	time.Sleep(20 * time.Millisecond)
	page := httptest.NewRecorder()
	r.metrics.Handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	_, rest, _ := strings.Cut(page.Body.String(), "\nevenstep_"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.Atoi(text)
	return n
}

func (r *rig) expect(series string, want int) {
	r.Helper()
	if got := r.value(series); got != want {
		r.Errorf("%s is %d, not %d", series, got, want)
	}
}

// A station is a socket that counts the bytes it gets.
type station struct {
	net.PacketConn
	got atomic.Int64
}

func listen(conn net.PacketConn) *station {
	s := &station{PacketConn: conn}
	go func() {
		for buf := make([]byte, 2000); ; {
			n, _, err := conn.ReadFrom(buf)
			if err != nil {
				return
			}
			s.got.Add(int64(n))
		}
	}()
	return s
}

// peer returns a socket on a public host of its own.
func (r *rig) peer() *station {
	host := r.lab.Exposed()
	return listen(r.socket(host.Net, host.PublicIP))
}

// send returns how many bytes of count packets of 1,000 arrive.
func (s *station) send(to *station, count int) int {
	before := to.got.Load()
	for range count {
		_, _ = s.WriteTo(make([]byte, 1000), to.LocalAddr())
	}
	time.Sleep(10 * time.Millisecond)
	return int(to.got.Load() - before)
}

func (s *station) reaches(to *station) bool { return s.send(to, 1) > 0 }

func udp(ip string, port int) *net.UDPAddr { return &net.UDPAddr{IP: net.ParseIP(ip), Port: port} }
