package turnrelay_test

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/turnrelay"
)

func TestOnlyFreshGenuineCredentialsAllocate(t *testing.T) {
	withRelay(t, turnrelay.Config{}, func(r *rig) {
		late := r.client("a name: with ' anything\n", 0)
		r.allocate(r.client("a name: with ' anything\n", 0)).Close()
		r.refused(r.clientAs(turnrelay.Credentials("another secret", "m", 0, time.Now().Add(time.Hour))), "bad_credentials")
		time.Sleep(61 * time.Second)
		r.refused(late, "expired")
		if _, err := r.clientAs("nobody", "nothing").Allocate(); err == nil {
			r.Error("a malformed username allocated")
		}
		r.expect("turn_allocated_total", 1)
	})
}

func TestAnAllocationOutlivesItsCredentialsByTheOvertime(t *testing.T) {
	withRelay(t, turnrelay.Config{Overtime: 10 * time.Minute}, func(r *rig) {
		a := r.allocate(r.client("m", 0))
		for range 32 { // often enough for the NAT to remember
			time.Sleep(20 * time.Second)
			if peer := r.peer(); !a.reaches(peer) || !peer.reaches(a) {
				r.Fatal("the allocation stopped working")
			}
		}
		time.Sleep(3 * time.Minute)
		r.expect("turn_allocations", 0)
	})
	withRelay(t, turnrelay.Config{Overtime: time.Minute}, func(r *rig) {
		a, peer := r.allocate(r.client("m", 0)), r.peer()
		for range 15 {
			a.reaches(peer)
			time.Sleep(20 * time.Second)
		}
		if a.reaches(peer) || r.value(refusals("expired")) == 0 {
			r.Error("an allocation in use outlived the overtime")
		}
	})
}

func TestAllocationQuotas(t *testing.T) {
	withRelay(t, turnrelay.Config{MaxPerCredential: 2, MaxAllocations: 3}, func(r *rig) {
		first := r.allocate(r.client("m", 0))
		time.Sleep(2 * time.Second) // credentials issued again share the quota
		r.allocate(r.client("m", 0))
		r.refused(r.client("m", 0), "credential_quota")
		r.allocate(r.client("m", 1))
		r.refused(r.client("other", 0), "full")
		first.Close()
		r.expect("turn_allocations", 2)
		r.allocate(r.client("m", 0))
		r.expect("turn_allocated_total", 4)

		r.lab.CutUDP(true) // the players vanish
		time.Sleep(121 * time.Second)
		r.expect("turn_allocations", 0)
	})
}

func TestAllocationsKeepToThePortRange(t *testing.T) {
	withRelay(t, turnrelay.Config{MinPort: 65533, MaxPort: 65535}, func(r *rig) {
		taken, err := r.lab.Public().ListenPacket("udp4", "203.0.113.1:65534")
		r.check(err)
		defer taken.Close()
		for range 2 {
			if port := r.allocate(r.client("m", 0)).LocalAddr().(*net.UDPAddr).Port; port != 65533 && port != 65535 {
				r.Errorf("got port %d", port)
			}
		}
		r.refused(r.client("m", 0), "no_port")
	})
}

func TestBytesAreLimitedEachWayAndStrangersUseNone(t *testing.T) {
	withRelay(t, turnrelay.Config{BytesPerSecond: 10_500}, func(r *rig) {
		a, peer := r.allocate(r.client("m", 0)), r.peer()
		for range 2 {
			if stray, out, in := r.peer().send(a, 30), a.send(peer, 30), peer.send(a, 30); stray != 0 || out != 10_000 || in != 10_000 {
				r.Errorf("%d bytes came from a stranger, %d went out and %d came in", stray, out, in)
			}
			time.Sleep(time.Second)
		}
		r.expect(`turn_relayed_bytes_total{direction="to_peer"}`, 20_000)
		r.expect(`turn_relayed_bytes_total{direction="to_client"}`, 20_000)
		r.expect(refusals("byte_quota"), 80)
		r.expect(refusals("stranger"), 60)
	})
}

func TestForbiddenPeersGetNoPermission(t *testing.T) {
	withRelay(t, turnrelay.Config{AllowedPeers: []netip.Prefix{netip.MustParsePrefix("10.7.0.0/16")}}, func(r *rig) {
		client := r.client("m", 0)
		r.allocate(client)
		forbidden := strings.Fields("127.0.0.1 10.8.0.1 172.16.0.1 192.168.0.1 169.254.7.7 100.64.0.1 224.0.0.9 0.0.0.0 255.255.255.255")
		for _, ip := range forbidden {
			if client.CreatePermission(udp(ip, 5000)) == nil {
				r.Errorf("%s is permitted", ip)
			}
		}
		r.expect(refusals("forbidden_peer"), len(forbidden))
		for i := range 33 {
			if err := client.CreatePermission(udp(fmt.Sprint("10.7.0.", i), 5000)); (err == nil) != (i < 32) {
				r.Errorf("allowed peer %d: %v", i, err)
			}
		}
		r.expect(refusals("too_many_peers"), 1)
		if _, err := r.client("m", 0).AllocateTCP(); err == nil {
			r.Error("TCP is relayed")
		}
		r.expect(refusals("unsupported"), 1)
	})
}

func TestTooManyChannelsEndAnAllocation(t *testing.T) {
	withRelay(t, turnrelay.Config{}, func(r *rig) {
		a := r.allocate(r.client("m", 0))
		for port := range 129 {
			if port == 128 {
				r.expect("turn_allocations", 1)
			}
			_, err := a.WriteTo(nil, udp("192.0.2.1", 5000+port))
			r.check(err)
		}
		r.expect("turn_allocations", 0)
	})
}

func TestOnItsOwnAddressOnlyTheMatchsAllocationsAreOpen(t *testing.T) {
	for _, addr := range []string{"203.0.113.1:3478", "0.0.0.0:3478"} {
		withRelay(t, turnrelay.Config{Addr: addr, PublicIP: natlab.RelayIP}, func(r *rig) {
			a, b, other := r.allocate(r.client("m", 0)), r.allocate(r.client("m", 1)), r.allocate(r.client("other", 0))
			service := listen(r.socket(r.lab.Public(), natlab.RelayIP))
			if a.reaches(b) || !b.reaches(a) || !a.reaches(b) {
				r.Error("two allocations should meet once both permit it")
			}
			if other.reaches(a) || a.reaches(other) || a.reaches(service) {
				r.Error("another match or another program was reached")
			}
			r.expect(refusals("forbidden_peer"), 3)
		})
	}
}

func TestRevokeEndsOneMatch(t *testing.T) {
	withRelay(t, turnrelay.Config{}, func(r *rig) {
		a, other, peer := r.allocate(r.client("m", 0)), r.allocate(r.client("other", 0)), r.peer()
		if !a.reaches(peer) {
			r.Fatal("nothing is relayed")
		}
		r.relay.Revoke("m")
		if a.reaches(peer) || !other.reaches(peer) {
			r.Error("the wrong match ended")
		}
		r.refused(r.client("m", 1), "revoked")
		r.expect("turn_allocations", 1)
		r.check(r.relay.Close())
		r.expect("turn_allocations", 0)
	})
}

func TestAnAllocationMayEndWhileItGainsPermissions(t *testing.T) {
	withRelay(t, turnrelay.Config{}, func(r *rig) {
		var peers []net.Addr
		for i := range 32 {
			peers = append(peers, udp(fmt.Sprint("192.0.2.", i), 5000))
		}
		for i := range 100 {
			match := fmt.Sprint(i)
			client := r.client(match, 0)
			r.allocate(client)
			time.AfterFunc(time.Millisecond, func() { r.relay.Revoke(match) }) // as the request arrives
			_ = client.CreatePermission(peers...)
		}
		r.expect("turn_allocations", 0)
	})
}

func TestJunkDoesNotStopTheRelay(t *testing.T) {
	withRelay(t, turnrelay.Config{}, func(r *rig) {
		a, peer := r.allocate(r.client("m", 0)), r.peer()
		a.reaches(peer)
		for _, size := range []int{0, 1, 20, 3000} {
			for _, to := range []net.Addr{net.UDPAddrFromAddrPort(r.relay.Addr()), a.LocalAddr()} {
				_, err := peer.WriteTo(make([]byte, size), to)
				r.check(err)
			}
		}
		r.expect(refusals("oversized"), 2)
		if !a.reaches(peer) || !peer.reaches(a) {
			r.Error("the relay stopped")
		}
	})
}

func TestListenSaysWhatIsWrong(t *testing.T) {
	public := natlab.New(t, natlab.Config{}).Public()
	const addr = "203.0.113.1:3478"
	for want, config := range map[string]turnrelay.Config{
		"Addr is not set": {},
		"set PublicIP":    {Addr: ":3478"},
		"not a range":     {Addr: addr, MinPort: 5000},
		"negative":        {Addr: addr, MaxAllocations: -1},
		"the least is":    {Addr: addr, BytesPerSecond: 100},
		"bind":            {Addr: "192.0.2.1:3478"},
	} {
		config.Net = public
		if _, err := turnrelay.Listen(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
