# ../configure has built mmdkit.so.
all:
clean:
