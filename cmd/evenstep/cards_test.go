package main

import (
	"strings"
	"testing"
)

func TestTheCardGamesSecondSchemaIsCompatibleWithItsFirst(t *testing.T) {
	const current, first = "../../examples/cards/pb", "../../examples/cards/v1/pb"
	if status, stdout, stderr := runCommand(t, "check", current, "--against", first, "--strict"); status != 0 || !strings.Contains(stdout, "compatible") {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
	if status, _, stderr := runCommand(t, "check", first, "--against", current); status != 1 || !strings.Contains(stderr, "ShopBuyReq") {
		t.Errorf("going back would drop the shop, yet: status %d\n%s", status, stderr)
	}
}
