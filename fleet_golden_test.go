package evenstep

import (
	"context"
	"fmt"
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/golden"
)

func typesOf[Req, Rsp any](func(context.Context, *trunkEnd, *Req) (Rsp, error)) func(golden.Types, string) {
	return golden.Call[Req, Rsp]
}

func TestCallsAndRecordsOfEarlierNodesAreReadWhole(t *testing.T) {
	n := new(node)
	calls := map[string]func(golden.Types, string){
		"time": typesOf(n.tellTime), "sight": typesOf(n.sight), "promise": typesOf(n.promise), "survey": typesOf(n.survey),
		"fill": typesOf(n.fill), "open": typesOf(n.openHere), "list": typesOf(n.listHere), "call room": typesOf(n.callRoomHere),
		"adopt": typesOf(n.adopted), "sit": typesOf(n.sit), "leave": typesOf(n.leaveSeat), "request": typesOf(n.request),
		"evict": typesOf(n.evict), "find": typesOf(n.findHere), "join": typesOf(n.joinHere), "http": typesOf(n.httpHere),
		"transfer": typesOf(n.transferHere), "session": typesOf(n.callSessionHere),
		// The answer of the one is bare bytes, and the other is binary both ways.
		"pull":  func(types golden.Types, name string) { types[name+" request"] = reflect.TypeFor[fleet.Pull]() },
		"input": func(golden.Types, string) {},
	}
	types := golden.Types{}
	for name := range n.coreMethods() {
		if calls[name] == nil {
			t.Fatalf("list the types of %q here", name)
		}
		calls[name](types, name)
	}
	for kind, message := range map[int]any{
		fleet.PresenceRecord: fleet.Visitor{}, fleet.LeaveRecord: fleet.Leaving{}, fleet.SeatedRecord: fleet.Seated{},
		fleet.LeftRecord: fleet.Leaving{}, fleet.FencedRecord: fleet.Visitor{}, fleet.KickRecord: fleet.Kick{},
	} {
		types[fmt.Sprint("record ", kind)] = reflect.TypeOf(message)
	}
	golden.Messages(t, "fleet-calls.txt", types)
}
