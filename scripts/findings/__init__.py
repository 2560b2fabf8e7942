"""The measurements behind the manual that take more than a sweep file."""
