package config

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func same(text string) string { return text }

func parseText(text string) (string, error) { return text, nil }

// parsePath expands ~, which no shell has done for a file or for --data=~/x.
func parsePath(text string) (string, error) {
	if text != "~" && !strings.HasPrefix(text, "~/") {
		return text, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, text[1:]), err
}

func parseAddress(text string) (string, error) {
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is not a host and port such as 127.0.0.1:7468", text)
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", text)
}

func parseRate(text string) (float64, error) {
	if n, err := strconv.ParseFloat(strings.TrimSuffix(text, "/s"), 64); err == nil && n >= 0 {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a number of requests a second, such as 2 or 0.5", text)
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

var (
	sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-z]*)$`)
	sizeUnits   = map[string]float64{
		"": 1, "b": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30,
	}
)

func parseSize(text string) (int64, error) {
	if match := sizePattern.FindStringSubmatch(strings.ToLower(text)); match != nil {
		n, _ := strconv.ParseFloat(match[1], 64)
		n *= sizeUnits[match[2]]
		if 1 <= n && n <= 1<<50 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size above zero, such as 500KB or 32MiB", text)
}

var leadingDays = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)d`)

// ParseDuration is time.ParseDuration with days, for durations above zero.
func ParseDuration(text string) (time.Duration, error) {
	inHours := leadingDays.ReplaceAllStringFunc(strings.ToLower(strings.ReplaceAll(text, " ", "")), func(days string) string {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64)
		return formatNumber(24*n) + "h"
	})
	d, err := time.ParseDuration(inHours)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration above zero with a unit, such as 30s, 10m, 12h or 7d", text)
	}
	return d, nil
}

func formatDuration(d time.Duration) string {
	switch {
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return d.String()
}
