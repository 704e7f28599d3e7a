"""The generators, the critics and the teacher."""
