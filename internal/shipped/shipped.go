// Package shipped hands the tools the files that lie where users look for them.
// Go embeds only from a package's own folder, so a package there, which exports
// nothing, fills each variable. Import that package too, for its effect.
package shipped

import "io/fs"

var (
	// Schemas holds the folder evenstep of package proto.
	Schemas fs.FS
	// CHeader is evenstep.h of package sdk/c.
	CHeader string
)
