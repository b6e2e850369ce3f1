package app

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// KeyOf returns the key that joins an application's rows. It includes the start
// time, because ids repeat across clusters. Where a is nil or lacks its start,
// the key is that of the log.
func KeyOf(logURL string, a *Application) string {
	identity := "log\x00" + logURL
	if a != nil && a.ID != "" && a.StartedAt.Known() {
		identity = fmt.Sprintf("app\x00%s\x00%s\x00%d", a.ID, a.Attempt, a.StartedAt)
	}
	sum := sha256.Sum256([]byte(identity))
	return hex.EncodeToString(sum[:16])
}
