# The platform turns this on. It brings the feature check, dlog and Tizen's own ml-api-common.
%bcond_with tizen
%bcond_with tool
%{!?unit_test: %define unit_test 0}

Name:           nntrainer
Summary:        Neural network training on devices
Version:        1.0.0
Release:        0
Group:          Machine Learning/ML Framework
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz
# Tizen builds offline and may lack these. scripts/fetch-rpm-sources puts them beside this file.
Source1:        highway-1.0.3.tar.gz
Source2:        fast_float-3.9.0.tar.gz
Source3:        kissfft-131.1.0.tar.gz
Source4:        libcsv-3.0.3.tar.gz
Source5:        pcre2-10.42.tar.gz
Source6:        speexdsp-1.2.1.tar.gz
Source7:        utf8proc-2.8.0.tar.gz
# Headers that are compiled in, so the packages need their licence texts.
Source8:        flatbuffers-2.0.8.tar.xz
Source9:        json-3.11.2.tar.gz
Source10:       protozero-1.8.1.tar.gz
Source11:       xxHash-0.8.1.tar.gz

BuildRequires:  gcc-c++ >= 12
BuildRequires:  meson >= 1.0.0
BuildRequires:  iniparser-devel >= 4.1
BuildRequires:  openblas-devel
BuildRequires:  pkgconfig(libexif)
BuildRequires:  pkgconfig(libjpeg)
BuildRequires:  pkgconfig(libpng)
BuildRequires:  pkgconfig(minizip)
BuildRequires:  pkgconfig(sndfile)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  python3
%if %{with tool}
BuildRequires:  pkgconfig(CLI11)
%endif
%if %{with tizen}
BuildRequires:  capi-machine-learning-common-devel
BuildRequires:  pkgconfig(capi-system-info)
BuildRequires:  pkgconfig(dlog)
%endif
%if %{unit_test}
BuildRequires:  gtest-devel
%endif
Requires:       nntrainer-readers = %{version}-%{release}

%description
nntrainer compiles a model into a fixed list of kernel calls over one block of
memory and trains it on the processor. It reads NNTrainer's model files.

%package core
Summary:        Core library of nntrainer
License:        Apache-2.0 AND BSD-2-Clause AND MIT
# OpenBLAS is loaded on first use, so RPM does not see it.
Requires:       libopenblas_pthreads0
Recommends:     nntrainer-readers = %{version}-%{release}
%description core
The tensors, the compiler and the runtime.

%package readers
Summary:        Importer and decoders of nntrainer
License:        Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND LGPL-2.1-or-later AND MIT
Requires:       nntrainer-core = %{version}-%{release}
%description readers
The libraries that the core loads for ONNX and TFLite files, language models,
arrays, tables, images, sounds, new classes and an application's samples.

%package devel
Summary:        Headers of the nntrainer core
Requires:       nntrainer-core = %{version}-%{release}
# The pkg-config file names these for static links, and cannot be read without them.
Requires:       pkgconfig(libexif)
Requires:       pkgconfig(libjpeg)
Requires:       pkgconfig(libpng)
Requires:       pkgconfig(minizip)
Requires:       pkgconfig(sndfile)
Requires:       pkgconfig(zlib)
%description devel
Headers and the pkg-config file of the core.

%package devel-static
Summary:        Static library of the nntrainer core
Requires:       nntrainer-devel = %{version}-%{release}
Requires:       iniparser-devel
%description devel-static
The core as a static library.

%if %{with tool}
%package tools
Summary:        Command-line tool of nntrainer
Requires:       nntrainer-readers = %{version}-%{release}
%description tools
The command that checks, trains, scores and exports models.
%endif

%package -n ccapi-machine-learning-training
Summary:        C++ API of nntrainer
Requires:       nntrainer-core = %{version}-%{release}
%description -n ccapi-machine-learning-training
The library of the ml::train API.

%package -n ccapi-machine-learning-training-devel
Summary:        Headers of the C++ API of nntrainer
Requires:       ccapi-machine-learning-training = %{version}-%{release}
Requires:       nntrainer-devel = %{version}-%{release}
%if %{with tizen}
Requires:       capi-machine-learning-common-devel
%endif
%description -n ccapi-machine-learning-training-devel
Headers and the pkg-config file of the ml::train API.

%package -n ccapi-machine-learning-training-devel-static
Summary:        Static library of the C++ API of nntrainer
Requires:       ccapi-machine-learning-training-devel = %{version}-%{release}
%description -n ccapi-machine-learning-training-devel-static
The ml::train API as a static library.

%package -n capi-machine-learning-training
Summary:        Tizen ML Training API
Requires:       ccapi-machine-learning-training = %{version}-%{release}
%if %{with tizen}
Requires:       capi-machine-learning-common
%endif
%description -n capi-machine-learning-training
The library of the C API.

%package -n capi-machine-learning-training-devel
Summary:        Headers of the Tizen ML Training API
Requires:       capi-machine-learning-training = %{version}-%{release}
Requires:       ccapi-machine-learning-training-devel = %{version}-%{release}
%description -n capi-machine-learning-training-devel
Headers and the pkg-config file of the C API.

%package -n capi-machine-learning-training-devel-static
Summary:        Static library of the Tizen ML Training API
Requires:       capi-machine-learning-training-devel = %{version}-%{release}
%description -n capi-machine-learning-training-devel-static
The C API as a static library.

%prep
%setup -q
# Meson checks each archive against the checksum in its wrap file.
mkdir -p subprojects/packagecache
cp %{sources} subprojects/packagecache/
cp packaging/*.manifest .

%build
export CXXFLAGS="${CXXFLAGS:-%{optflags}}"
%ifarch %{arm}
export CXXFLAGS="$CXXFLAGS -mfpu=neon-vfpv4 -mfp16-format=ieee"
%endif
meson setup build --buildtype=plain -Doptimization=2 \
  --prefix=%{_prefix} --libdir=%{_libdir} --mandir=%{_mandir} \
  --wrap-mode=nodownload \
  --force-fallback-for=fast_float,flatbuffers,highway,json,kissfft,libcsv,pcre2,protozero,speexdsp,utf8proc,xxhash \
  -Dtool=%{?with_tool:true}%{!?with_tool:false} \
  -Dtizen=%{?with_tizen:true}%{!?with_tizen:false} \
  -Dtests=%([ %{unit_test} = 1 ] && echo true || echo false)
ninja -C build %{?_smp_mflags}
scripts/collect-licences subprojects/*-*/ >LICENSE.third-party

%install
DESTDIR=%{buildroot} meson install -C build --no-rebuild --skip-subprojects

%check
%if %{unit_test}
meson test -C build --print-errorlogs
%endif

%post core -p /sbin/ldconfig
%postun core -p /sbin/ldconfig
%post readers -p /sbin/ldconfig
%postun readers -p /sbin/ldconfig
%post -n ccapi-machine-learning-training -p /sbin/ldconfig
%postun -n ccapi-machine-learning-training -p /sbin/ldconfig
%post -n capi-machine-learning-training -p /sbin/ldconfig
%postun -n capi-machine-learning-training -p /sbin/ldconfig

%files

%files core
%manifest nntrainer.manifest
%license LICENSE LICENSE.third-party
%{_libdir}/libnntrainer.so

%files readers
%manifest nntrainer.manifest
%license LICENSE LICENSE.third-party
%{_libdir}/libnntrainer-*.so

%files devel
%dir %{_includedir}/nntrainer
%{_includedir}/nntrainer/*/
%{_includedir}/nntrainer/*tensor*.h
%{_libdir}/pkgconfig/nntrainer.pc

%files devel-static
%{_libdir}/libnntrainer.a

%if %{with tool}
%files tools
%manifest nntrainer.manifest
%{_bindir}/nntrainer
%{_mandir}/man1/nntrainer.1*
%endif

%files -n ccapi-machine-learning-training
%manifest nntrainer.manifest
%license LICENSE
%{_libdir}/libccapi-nntrainer.so

%files -n ccapi-machine-learning-training-devel
%{_includedir}/nntrainer/common.h
%{_includedir}/nntrainer/dataset.h
%{_includedir}/nntrainer/layer.h
%{_includedir}/nntrainer/model.h
%{_includedir}/nntrainer/nntrainer-api-common.h
%{_includedir}/nntrainer/optimizer.h
%{_libdir}/pkgconfig/ccapi-ml-training.pc

%files -n ccapi-machine-learning-training-devel-static
%{_libdir}/libccapi-nntrainer.a

%files -n capi-machine-learning-training
%manifest capi-machine-learning-training.manifest
%license LICENSE
%{_libdir}/libcapi-nntrainer.so

%files -n capi-machine-learning-training-devel
%{_includedir}/nntrainer/nntrainer.h
%{_includedir}/nntrainer/nntrainer-extensions.h
%{_libdir}/pkgconfig/capi-ml-training.pc

%files -n capi-machine-learning-training-devel-static
%{_libdir}/libcapi-nntrainer.a

%changelog
* Thu Dec 31 2026 nntrainer maintainers <nntrainer@example.org> - 1.0.0-0
- First release.
