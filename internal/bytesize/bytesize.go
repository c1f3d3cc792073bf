// Package bytesize writes sizes for people.
package bytesize

import (
	"fmt"
)

// Format writes a number of bytes in the largest binary unit that divides it.
func Format(n int64) string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, larger
	}
	return fmt.Sprint(n, unit)
}
