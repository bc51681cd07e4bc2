"""Templates and networks, learned from trees and scans."""
