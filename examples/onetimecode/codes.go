package onetimecode

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// codeLife is long enough to open the game from a link.
const codeLife = 2 * time.Minute

// Codes issues codes for a web site in the same process. The zero value is
// ready, and safe for concurrent use. Across processes, keep the codes in a
// store that reads and deletes in one step.
type Codes struct {
	users sync.Map // user ids by code
}

// Issue returns a code for a user whom the site has signed in. It works once,
// within two minutes, and is too long to guess.
func (c *Codes) Issue(userID string) string {
	code := rand.Text()
	c.users.Store(code, userID)
	time.AfterFunc(codeLife, func() { c.users.Delete(code) })
	return code
}

// Redeem spends a code. Of several logins that race with one, only one wins.
func (c *Codes) Redeem(_ context.Context, code string) (userID string, err error) {
	user, found := c.users.LoadAndDelete(code)
	if !found {
		return "", fmt.Errorf("%w: the code is unknown, used or expired", wire.ErrAuthFailed)
	}
	return user.(string), nil
}
