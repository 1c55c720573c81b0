package evenstep_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
)

func TestAGuestsCredentialOfVersion1StillLogsIn(t *testing.T) {
	auth := evenstep.Guests([]byte("0123456789abcdef0123456789abcdef"))
	old := golden.Value(t, "guest-1.json", func() map[string]string {
		who, err := auth.Authenticate(t.Context(), evenstep.Login{})
		must(t, err)
		return map[string]string{"user": who.UserID, "credential": who.Credential}
	})
	who, err := auth.Authenticate(t.Context(), evenstep.Login{Token: old["credential"]})
	must(t, err)
	wantEqual(t, "the user", who.UserID, old["user"])
}

// A recordedConn keeps what is written to it.
type recordedConn struct {
	net.Conn
	written *transcript
}

func (c recordedConn) Write(b []byte) (int, error) {
	_, _ = c.written.Write(b)
	return c.Conn.Write(b)
}

func TestTheRecordingOfAClientOfVersion1IsServed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		// Each step is what the client wrote before it next had to wait.
		steps := golden.Value(t, "client-1.json", func() (steps []golden.Bytes) {
			r, written, taken := newRig(t, evenstep.Config{}), new(transcript), 0
			evenstep.DefineRoom(r.srv, "chat", evenstep.RoomConfig[scroll]{})
			link := r.link()
			p := newPlayer(t, client.Config{URL: "tcp://game.test:7470", Token: "ann", NoLane: true, Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
				conn, err := link.Dial(ctx, network, addr)
				return recordedConn{conn, written}, err
			}})
			step := func() {
				all := written.String()
				steps, taken = append(steps, golden.Bytes(all[taken:])), len(all)
			}
			connected := later(func() error { return p.tryConnect(time.Minute) })
			for written.String() == "" {
				pass(time.Millisecond)
			}
			step()
			must(t, <-connected)
			_, err := client.Call(t.Context(), p.Client, &testpb.EchoReq{Text: "hello"})
			must(t, err)
			step()
			p.join("chat")
			step()
			return steps
		})

		r := newRig(t, evenstep.Config{})
		evenstep.DefineRoom(r.srv, "chat", evenstep.RoomConfig[scroll]{})
		p, hello, login, echo, joined := r.peer(), new(syspb.HelloRsp), new(syspb.LoginRsp), new(testpb.EchoRsp), new(syspb.RoomJoinRsp)
		p.write(steps[0])
		p.read(hello)
		p.read(login)
		p.write(steps[1])
		p.read(echo)
		p.write(steps[2])
		p.read(joined)
		wantEqual(t, "the answers", fmt.Sprint(hello.Version, " ", login.UserId, " ", echo.Text, " ", joined.GetSeat().GetKind()), "1 ann hello chat")
	})
}

// The records in JSON are in TestCallsAndRecordsOfEarlierNodesAreReadWhole.
func TestBinaryRecordsBetweenNodesKeepTheirBytes(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.game = func(n *simNode) {
			inside.ServerOf(n.srv).OnPacket("chat", (*syspb.WorldInput)(nil).WireType(), inside.PacketRoute{
				Handle: func(_, member any, body []byte, _ time.Duration) {
					inside.MemberOf(member).SendPacket((*syspb.WorldUpdate)(nil).WireType().ID, body)
				},
			})
		}
		var mu sync.Mutex
		last := map[string][]byte{}
		f.tap = func(name string, body []byte) {
			mu.Lock()
			defer mu.Unlock()
			last[name] = bytes.Clone(body)
		}
		began := time.Now()
		gateway, game := f.start("gateway", asGateway), f.start("game", asGame)
		ann := f.login("ann", gateway)
		updates, seat := collect[syspb.WorldUpdate](ann), ann.join("chat")
		pass(time.Until(began.Add(7300 * time.Millisecond)))
		must(t, seat.Send(&syspb.WorldInput{Packed: []byte{7}}))
		settle()
		must(t, seat.Send(&testpb.Note{Text: "broadcast"}))
		ann.inbox.want("broadcast")
		game.push("ann", "pushed")
		ann.inbox.want("pushed")
		if got := updates.take(); len(got) != 1 || !bytes.Equal(got[0].Packed, []byte{7}) {
			t.Errorf("the packet came back as %v", got)
		}

		mu.Lock()
		defer mu.Unlock()
		// Blanked, since they differ from run to run: a session's id and a room's serial.
		clear(last[fmt.Sprint("record ", fleet.PushRecord)][:len(fleet.SessionID{})])
		serial, _ := binary.Uvarint(last[fmt.Sprint("record ", fleet.LogEndRecord)])
		packets := map[string][]byte{"input": last["input"]}
		for _, kind := range []int{
			fleet.PacketRecord, fleet.QualityRecord, fleet.LogRecord, fleet.LogEndRecord, fleet.DeliverRecord, fleet.SendPacketRecord, fleet.PushRecord,
		} {
			name := fmt.Sprint("record ", kind)
			packets[name] = bytes.Replace(last[name], binary.AppendUvarint(nil, serial), []byte{0}, 1)
		}
		golden.Packets(t, "fleet-records.txt", packets)
	})
}
