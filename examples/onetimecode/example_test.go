package onetimecode_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/onetimecode"
)

func Example() {
	var codes onetimecode.Codes
	secret := []byte(rand.Text() + rand.Text()) // a real server keeps its secret
	auth, err := onetimecode.Auth(secret, codes.Redeem)
	if err != nil {
		log.Fatal(err)
	}

	// The site gives the code to the client, which presents it as its token.
	// With auth as Config.Auth, the server makes these calls.
	login := evenstep.Login{Token: codes.Issue("ann")}
	who, err := auth.Authenticate(context.Background(), login)
	fmt.Println(who.UserID, err)
	_, err = auth.Authenticate(context.Background(), login)
	fmt.Println(err)
	// Output:
	// ann <nil>
	// evenstep.auth_failed (0x00020002): the code is unknown, used or expired
}
