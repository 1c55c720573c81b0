package netsim_test

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/nettest"

	"github.com/evenstep/evenstep/netsim"
)

func TestConnMeetsTheContractOfNetConn(t *testing.T) {
	nettest.TestConn(t, func() (c1, c2 net.Conn, stop func(), err error) {
		r := newRig(t, 1, netsim.Profile{RTT: 100 * time.Microsecond})
		return r.client, r.server, func() { _, _ = r.client.Close(), r.server.Close() }, nil
	})
}

func TestWriteBlocksWhenThePeerDoesNotRead(t *testing.T) {
	for setting, want := range map[int]int{0: 64 << 10, 100: 100} {
		onRig(t, netsim.Profile{SendBuffer: setting}, func(t *testing.T, r *rig) {
			must(t, r.client.SetWriteDeadline(time.Now().Add(time.Hour)))
			n, err := r.client.Write(make([]byte, 1<<20))
			wantError(t, err, os.ErrDeadlineExceeded)
			if n != want {
				t.Fatalf("wrote %d bytes, want %d", n, want)
			}
		})
	}
}

func TestBlockedWritesDoNotInterleave(t *testing.T) {
	onRig(t, netsim.Profile{SendBuffer: 3}, func(t *testing.T, r *rig) {
		a, b := strings.Repeat("a", 100), strings.Repeat("b", 100)
		go write(t, r.client, a)
		synctest.Wait()
		go write(t, r.client, b)
		synctest.Wait()
		wantRead(t, r.server, a+b, os.ErrDeadlineExceeded)
	})
}

func TestThePeersCloseFailsABlockedWrite(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *rig) {
		start := time.Now()
		write(t, r.server, "goodbye")
		time.AfterFunc(time.Second, func() { _ = r.server.Close() })
		_, err := r.client.Write(make([]byte, 1<<20))
		wantError(t, err, syscall.ECONNRESET)
		wantElapsed(t, start, 1050*ms)
		wantRead(t, r.client, "goodbye", nil)
	})
}

func TestCloseWriteLeavesTheOtherDirectionOpen(t *testing.T) {
	onRig(t, netsim.Profile{RTT: 100 * ms}, func(t *testing.T, r *rig) {
		write(t, r.client, "question")
		must(t, r.client.(interface{ CloseWrite() error }).CloseWrite())
		_, err := r.client.Write([]byte{1})
		wantError(t, err, syscall.EPIPE)
		wantRead(t, r.server, "question", nil)
		write(t, r.server, "answer")
		must(t, r.server.Close())
		wantRead(t, r.client, "answer", nil)
	})
}
