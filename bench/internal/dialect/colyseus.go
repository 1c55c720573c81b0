package dialect

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/evenstep/evenstep/bench/internal/load"
)

// A Colyseus message is a code and, for bytes, a type before the payload.
const (
	colyseusJoin  = 10
	colyseusBytes = 17
	colyseusType  = 1 // the one that bench/colyseus handles
)

type colyseus struct {
	websocket
	joined bool
}

// The empty transport ignores any proxy in the environment.
var matchmaker = &http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}

// Colyseus reserves a seat over HTTP and returns a client that will take it.
func Colyseus(_ Work, addr netip.AddrPort, _ int) (load.Client, error) {
	rsp, err := matchmaker.Post("http://"+addr.String()+"/matchmake/joinOrCreate/bench", "application/json", strings.NewReader("{}"))
	if err != nil {
		return nil, err
	}
	defer rsp.Body.Close()
	body, err := io.ReadAll(rsp.Body)
	if err != nil {
		return nil, err
	}
	var seat struct {
		SessionID string
		Room      struct{ ProcessID, RoomID string }
	}
	if json.Unmarshal(body, &seat) != nil || seat.SessionID == "" {
		return nil, fmt.Errorf("no seat in Colyseus: %s", body)
	}
	c := &colyseus{}
	c.open(addr, "/"+seat.Room.ProcessID+"/"+seat.Room.RoomID+"?sessionId="+seat.SessionID)
	return c, nil
}

func (c *colyseus) Ready() bool { return c.joined }

func (c *colyseus) Send(payload []byte) error {
	c.send(wsBinary, []byte{colyseusBytes, colyseusType}, payload)
	return nil
}

// Tick does nothing: the server pings, and the WebSocket answers.
func (c *colyseus) Tick(time.Duration) {}

func (c *colyseus) Receive(_ time.Duration, data []byte, deliver func([]byte)) error {
	return c.receive(data, func(m []byte) error {
		switch {
		case len(m) > 2 && m[0] == colyseusBytes && m[1] == colyseusType:
			deliver(m[2:])
		case len(m) > 0 && m[0] == colyseusJoin:
			c.send(wsBinary, nil, []byte{colyseusJoin})
			c.joined = true
		default:
			return fmt.Errorf("unexpected Colyseus message %q", m)
		}
		return nil
	})
}
